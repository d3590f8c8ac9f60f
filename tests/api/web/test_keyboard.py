"""By keyboard alone, the focus is always in sight and never lost."""

from playwright.async_api import expect

from tests.api.web.visitor import CHAT, PHONE, button, draft, send

IS_COVERED = """() => {
  const { x, y, width, height } = document.activeElement.getClientRects()[0];
  return !document.activeElement.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""


async def test_a_phones_bars_never_cover_what_has_the_focus(page):
    await page.set_viewport_size(PHONE | {"height": 400})
    await page.goto("/settings/agents/assistant")
    await page.get_by_label("Name").first.focus()
    for key in ["Tab"] * 14 + ["Shift+Tab"] * 14:
        await page.keyboard.press(key)
        assert not await page.evaluate(IS_COVERED), await page.evaluate("document.activeElement.outerHTML")


async def test_the_focus_keeps_its_place_after_a_save_a_refusal_and_stop(scripted, visitor, page):
    await page.goto("/settings/agents/assistant")
    await button(page, "Save the policy").press("Enter")
    await expect(page.locator("#notice")).to_have_text("Saved.")
    await expect(page.locator("#policy")).to_be_focused()

    visitor.provokes(409, "/fork")
    scripted.say("Slowly", hold=True)
    await page.goto(CHAT)
    await send(page, "one")
    await expect(page.locator("#live")).to_have_text("Slowly")
    await button(page, "Fork here").press("Enter")
    await expect(page.locator("#notice")).to_contain_text("busy")
    await expect(button(page, "Fork here")).to_be_focused()
    await button(page, "Stop").press("Enter")
    await expect(draft(page)).to_be_focused()
