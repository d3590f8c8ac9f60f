from playwright.async_api import expect

from tests.api.web.visitor import CHAT, button, send
from tests.support.daemon import A, eventually


async def test_a_held_call_is_shown_as_text_and_decided_on_both_pages(api, scripted, page):
    await page.goto("/settings/agents/assistant")
    await page.get_by_label("Tools whose calls wait").fill("write_*, read_file")
    await page.get_by_role("button", name="Save", exact=True).click()
    await expect(page.locator("#notice")).to_contain_text("Saved")
    assert (await api.read(A))["agent"]["holdTools"] == ["write_*", "read_file"]
    scripted.call("write_file", path="a.txt", content=f"<b>{'long ' * 150}\u202eend")
    scripted.call("write_file", path="b.txt", content="second")
    await page.goto(CHAT)
    await send(page, "go")
    await expect(page.locator("#calls .call")).to_contain_text(f"<b>{'long ' * 150}\\u202eend")
    await page.get_by_label("Reason for denying").fill("Too long")
    await button(page, "Deny").click()
    await expect(page.locator("#calls .call")).to_contain_text("second")
    assert "Too long" in str(scripted.requests[1])
    await page.goto("/approvals")
    await expect(page.locator("section .call")).to_contain_text("second")
    await button(page, "Approve").click()
    await eventually((api.workspace / "b.txt").exists)
    assert not (api.workspace / "a.txt").exists()
