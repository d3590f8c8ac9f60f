import asyncio

from playwright.async_api import expect

from tests.api.web.visitor import CHAT, attach, button, draft, messages, send


async def test_what_is_added_while_a_message_is_on_its_way_stays_in_the_draft(api, scripted, page):
    asked, released = asyncio.Event(), asyncio.Event()

    async def delay(route):
        asked.set()
        await released.wait()
        await route.continue_()

    await page.goto(CHAT)
    await page.route("**/chat", delay)
    await send(page, "First")
    await asked.wait()
    await draft(page).press_sequentially(" Second")
    await attach(page, "later.txt", b"later")
    released.set()
    await expect(messages(page).last).to_contain_text("ok")
    await expect(draft(page)).to_have_value("Second")
    await expect(page.locator("#attachments li")).to_contain_text(["later.txt"])
    await expect(page.locator("#target")).to_contain_text("Conversation 1")


async def test_a_first_message_whose_reply_was_dropped_runs_once(api, scripted, visitor, page):
    async def drop_reply(route):
        assert (await route.fetch()).ok
        await route.abort()

    visitor.provokes("ERR_FAILED", "/chat")
    visitor.provokes(409, "/chat")
    await page.goto(CHAT)
    await page.route("**/chat", drop_reply, times=1)
    await send(page, "Once")
    await expect(page.locator("#notice")).to_contain_text("did not answer")
    await page.reload()
    await button(page, "Send").click()
    await expect(draft(page)).to_have_value("")
    assert await api.asked((await api.selection())["conversationId"]) == ["Once"]


async def test_a_held_message_and_a_failure_are_still_shown_after_a_reload(api, scripted, page):
    await api.set_posture("user", "assistant", "approval_required")
    scripted.fail(400, "No such model")
    await page.goto(CHAT)
    await send(page, "May I?")
    unanswered = page.locator("#queue")
    await expect(unanswered).to_contain_text("May I?")
    await page.reload()
    await button(unanswered, "Approve").click()
    await expect(page.locator(".ending")).to_contain_text("No such model")
    await page.reload()
    await expect(page.locator(".ending")).to_contain_text("No such model")


async def test_signing_out_forgets_the_draft(visitor, page):
    await page.goto(CHAT)
    await attach(page, "private.txt", b"private")
    await draft(page).fill("Private")
    await page.goto("/settings")
    await button(page, "Sign out").click()
    await visitor.sign_in(page)
    await expect(button(page, "Send")).to_be_enabled()
    await expect(draft(page)).to_have_value("")
    await expect(page.locator("#attachments li")).to_have_count(0)


async def test_a_read_only_device_has_no_composer_and_leaves_the_page_when_revoked(api, visitor):
    device = await api.ok("POST", "/api/tokens", {"label": "Wall", "readOnly": True})
    visitor.token = device["token"]
    visitor.provokes(401, "/api/events/stream")
    visitor.provokes(401, "/api/session")
    page = await visitor.context.new_page()
    await page.goto(CHAT)
    await visitor.sign_in(page)
    await expect(page.locator("h1")).to_have_text("New conversation")
    await expect(draft(page)).to_have_count(0)
    await api.ok("DELETE", f"/api/tokens/{device['id']}")
    await expect(button(page, "Sign in")).to_be_visible()
