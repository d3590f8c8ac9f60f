"""Edit, Retry, branches and forks, in a browser."""

from playwright.async_api import expect

from tests.api.web.visitor import CHAT, button, draft, link, messages, send
from tests.support.daemon import A, attachment

PICTURE = attachment("cat.png", b"\x89PNG\r\n\x1a\n\xff\x00", "image/png")


def saw_the_picture(model):
    return PICTURE["data"] in str(model.requests[-1]["messages"][-1])


async def test_an_edit_keeps_the_image_and_leaves_a_branch_to_switch_back_to_and_to_fork(api, scripted, page):
    scripted.say("A cat")
    scripted.say("Black")
    await api.chat("What is it?", attachments=[PICTURE])
    original = (await api.selection())["conversationId"]
    page.on("dialog", lambda dialog: dialog.accept())
    await page.goto(CHAT)
    await expect(button(page, "Send")).to_be_enabled()
    await button(page, "Edit").press("Enter")
    await expect(page.locator("#attachments li")).to_contain_text(["cat.png"])
    await expect(draft(page)).to_have_value("What is it?")
    await send(page, "Which colour?")
    await expect(messages(page)).to_contain_text(["Which colour?", "Black"])
    await expect(button(page, "Stop")).to_be_hidden()
    assert saw_the_picture(scripted)

    await link(page, "Show branches").click()
    await button(page.locator("li", has_text="What is it?"), "Switch").click()
    await expect(messages(page)).to_contain_text(["What is it?", "A cat"])
    await expect(button(page, "Send")).to_be_enabled()
    await button(messages(page).first, "Fork here").press("Enter")
    await expect(page.locator("h1")).to_contain_text("(fork)")
    await expect(messages(page)).to_have_count(1)
    assert len(await api.messages(original)) == 2


async def test_stopped_and_failed_turns_stay_marked_and_the_last_can_be_retried(api, scripted, page):
    scripted.say("Slowly", hold=True)
    scripted.fail(400, "No such model")
    scripted.say("A cat")
    await page.goto(CHAT)
    await send(page, "one")
    await expect(page.locator("#live")).to_have_text("Slowly")
    await button(page, "Stop").click()
    endings = page.locator(".ending")
    await expect(endings).to_contain_text(["Stopped"])
    await api.chat("two", attachments=[PICTURE])
    await expect(endings).to_contain_text(["Stopped", "No such model"])
    await page.reload()
    await expect(endings.locator(".badge")).to_have_text(["Stopped", "Failed"])
    await expect(button(page, "Send")).to_be_enabled()
    await draft(page).fill("For later")
    await button(page, "Retry").dblclick()
    await expect(messages(page)).to_contain_text(["one", "Slowly", "two", "A cat"])
    await expect(endings).to_have_count(1)
    await expect(draft(page)).to_have_value("For later")
    assert saw_the_picture(scripted) and len(scripted.requests) == 3


async def test_a_paused_turn_is_marked_once_it_is_given_up_and_a_restricted_one_has_no_retry(api, scripted):
    async def shown():
        return (await api.get(CHAT)).text

    await api.ok("PATCH", A, {"holdTools": ["write_file"]})
    scripted.call("write_file", path="a.txt", content="a")
    paused = await api.run("Write", conversationId=await api.new(), filesOnly=True)
    assert paused["kind"] == "paused" and "Stopped" not in await shown()
    (await api.post(f"/api/runs/{paused['runId']}/cancel")).raise_for_status()
    assert "Stopped" in await shown() and "Retry" not in await shown()
