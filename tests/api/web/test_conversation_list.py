"""Ticking conversations to pin, archive and delete them."""

from playwright.async_api import expect

from tests.api.web.visitor import CHAT, CONVERSATIONS, PHONE, button, link, scrolls_sideways


async def act(page, label, *titles):
    for title in titles:
        await page.get_by_label(f"Tick {title}").press("Space")
    await expect(button(page, label)).to_be_enabled()
    await button(page, label).press("Enter")


async def test_ticked_conversations_are_pinned_archived_and_deleted_by_keyboard(api, page):
    for title in ("Ash", "Birch", "Cedar", "Elm"):
        await api.new(title=title)
    await page.set_viewport_size(PHONE)
    await page.goto(CONVERSATIONS)
    titles, dialog = page.locator(".list a"), page.get_by_role("dialog")
    await expect(button(page, "Delete")).to_be_disabled()
    await act(page, "Pin", "Ash")
    await expect(titles).to_have_text(["Ash", "Elm", "Cedar", "Birch"])
    assert not await scrolls_sideways(page)
    await act(page, "Archive", "Birch", "Cedar")
    await expect(titles).to_have_text(["Ash", "Elm"])
    await link(page, "Archived (2)").press("Enter")
    await act(page, "Unarchive", "Cedar")
    await expect(titles).to_have_text(["Birch"])
    await page.goto(CHAT)
    await expect(page.locator("#recent a")).to_have_text(["Ash", "Elm", "Cedar"])

    await page.goto(CONVERSATIONS)
    await act(page, "Delete", "all", "Elm")
    await expect(dialog.get_by_role("heading").first).to_contain_text("2 conversations for good: “Ash”")
    await page.keyboard.press("Escape")
    await expect(button(page.locator("#ticking"), "Delete")).to_be_focused()
    await page.keyboard.press("Enter")
    await button(dialog, "Delete").press("Enter")
    await expect(titles).to_have_text(["Elm"])

    await link(page, "Elm").press("Enter")
    await page.wait_for_url("**/conversations/*")
    await button(page, "Archive").press("Enter")
    await expect(button(page, "Unarchive")).to_be_visible()
