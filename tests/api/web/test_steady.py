"""A click decides only what the person was looking at, and no form submits twice."""

from playwright.async_api import expect

from tests.api.web.visitor import button
from tests.support.daemon import A


async def hold(api, *names):
    await api.set_posture("assistant", "user", "approval_required")
    for name in names:
        (api.workspace / name).write_text(name)
        await api.chat(f"/deliver {name}")


async def middle(locator):
    box = await locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


async def test_a_hold_that_slides_under_the_pointer_is_not_decided_and_one_that_arrives_moves_nothing(api, page):
    await hold(api, "a.txt", "b.txt")
    await page.goto("/approvals")
    holds, approve = page.locator("#approvals section"), button(page, "Approve").first
    place = await middle(approve)
    reason = holds.filter(has_text="b.txt").get_by_label("Reason for denying")
    await reason.fill("Half a thou")
    await hold(api, "c.txt")
    await expect(holds).to_contain_text(["a.txt", "b.txt", "c.txt"])
    await expect(reason).to_be_focused()
    assert await middle(approve) == place

    await page.clock.install()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 60"))  # however slow this machine is
    await page.mouse.click(*place)
    while await holds.count() == 3:
        await page.clock.run_for(20)
    await page.clock.run_for(20)
    assert await middle(approve) == place
    await page.mouse.click(*place)
    await page.clock.resume()
    await expect(approve).to_be_enabled()
    await page.mouse.dblclick(*await middle(button(page, "Deny").first), delay=600)
    await expect(holds).to_contain_text(["c.txt"])
    decided = (await api.read("/api/approvals"))["approvals"]
    assert [(one["status"], one["decisionReason"]) for one in decided] == [
        ("pending", None),
        ("denied", "Half a thou"),
        ("delivered", None),
    ]


async def test_a_form_is_sent_once_however_often_it_is_pressed_before_its_answer_shows(api, page):
    await page.goto("/settings/agents/assistant")
    await page.get_by_text("Add a note").click()
    await page.get_by_label("Text").fill("Likes tea")
    async with page.expect_event("load"):
        await page.get_by_label("Text").evaluate("({form}) => void setInterval(() => form.requestSubmit(), 5)")
    assert (await api.read(f"{A}/notes"))["total"] == 1

    await page.goto("/settings")
    await page.get_by_text("Add a device").click()
    await page.get_by_label("Label").fill("phone")
    await button(page, "Make a token").press("Enter")
    await expect(page.locator("output")).not_to_be_empty()
    await page.keyboard.press("Enter")
    await expect(page.locator("form[aria-busy]")).to_have_count(0)
    assert (await api.read("/api/tokens"))["total"] == 1
