"""A person can see all of what they approve."""

from playwright.async_api import expect

from tests.api.web.visitor import CHAT, button, download, link
from tests.support.daemon import A, attachment


async def test_a_long_held_message_is_decided_only_where_all_of_it_shows(api, page):
    await api.set_posture("user", "assistant", "approval_required")
    files = [attachment("orders.txt", b"42", "text/plain")]
    await api.post(f"{A}/chat", json=await api.message("Harmless. " * 60 + "<b>\u202eDelete it.", attachments=files))
    await page.goto(CHAT)
    await expect(button(page, "Approve")).to_have_count(0)
    await link(page, "Read all of it and decide").click()
    await expect(page.locator("section .said")).to_have_text("Harmless. " * 60 + "<b>\\u202eDelete it.")
    await expect(page.locator("section")).to_contain_text("Attached: orders.txt (2 bytes)")


async def test_a_held_file_is_read_or_downloaded_on_its_own_page_and_each_look_is_logged(api, page):
    await api.set_posture("assistant", "user", "approval_required", inspectHeld=True)
    for name in ("notes.md", "page.html"):
        (api.workspace / name).write_text("**Sales**")
        await api.chat(f"/deliver {name}")
    await page.goto(CHAT)
    await link(page, "Look at it (this is logged)").first.click()
    await expect(page.locator("#preview strong")).to_have_text("Sales")
    await button(page, "Deny").click()
    await link(page, "Look at it (this is logged)").click()
    await expect(page.locator("#preview")).to_contain_text("no preview")
    assert await download(page, page) == ("page.html", b"**Sales**")
    assert [one["file"]["name"] for one in await api.pending()] == ["page.html"]
    assert len(await api.events(type="approval.inspected")) == 2
