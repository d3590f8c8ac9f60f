import asyncio

import pytest
from playwright.async_api import expect

from tests.api.web.visitor import CHAT, CONVERSATIONS, button, draft, messages, send
from tests.support.daemon import A, eventually

SETTINGS = "/settings/agents/assistant"


async def test_a_first_model_can_be_chosen_and_tested_without_making_a_conversation(model, api, page):
    await page.goto(CHAT)
    await page.locator("#welcome input").first.fill("openai-chat:scripted")
    await button(page, "Use it").first.click()
    model.say("Loud and clear.")
    await button(page, "Test openai-chat:scripted").click()
    await expect(page.locator("#test output")).to_contain_text("Loud and clear.")
    assert (await api.read(f"{A}/conversations"))["total"] == 0


async def test_a_queued_message_runs_after_stop_and_can_be_edited(api, scripted, page):
    scripted.say("Slowly", hold=True)
    scripted.say("Second answer")
    await page.goto(CHAT)
    await send(page, "one")
    await expect(page.locator("#live")).to_contain_text("Slowly")
    await draft(page).fill("two")
    await button(page, "Queue").click()
    await expect(draft(page)).to_have_value("")
    await button(page, "Stop").click()
    await expect(messages(page).last).to_contain_text("Second answer")

    await page.reload()
    page.on("dialog", lambda dialog: dialog.accept())
    await page.locator("article.user").last.hover()
    await button(page, "Edit").last.click()
    await expect(draft(page)).to_have_value("two")
    assert [one["content"] for one in (await api.read(f"{A}/sessions/messages"))["messages"]] == ["one", "Slowly"]


async def test_an_old_conversation_can_be_resumed_forked_and_deleted(api, page):
    old = (await api.run("Hello"))["conversationId"]
    for name, leads_to in (("Resume", "/agents/*"), ("Fork", "/agents/*"), ("Delete", "/conversations")):
        await page.goto(f"{CONVERSATIONS}/{old}")
        await button(page, name).click()
        if name == "Delete":
            await button(page.get_by_role("dialog"), name).click()
        await page.wait_for_url(f"**{leads_to}")
        listed = await api.read(f"{A}/conversations")
        assert (listed["selection"]["conversationId"] == old) == (name == "Resume")
    (fork,) = listed["conversations"]
    assert fork["id"] != old and fork["preview"] == "Hello"


@pytest.mark.parametrize(
    ("path", "title", "fields", "listing"),
    [
        ("/settings", "Add a Team", {"id": "sales"}, "/api/teams"),
        ("/settings", "Add an Agent", {"name": "clerk"}, "/api/agents"),
        ("/settings", "Add a device", {"label": "phone"}, "/api/tokens"),
        (SETTINGS, "Add a schedule", {"message": "Report", "cronExpr": "0 6 * * *"}, f"{A}/triggers"),
        (SETTINGS, "Add a note", {"text": "Likes tea"}, f"{A}/notes"),
    ],
)
async def test_a_settings_form_makes_what_it_names(api, page, path, title, fields, listing):
    await page.goto(path)
    form = page.locator("details.add", has_text=title)
    await form.locator("summary").click()
    for name, value in fields.items():
        await form.locator(f"[name={name}]").fill(value)
    await form.locator("button").click()

    async def made():
        return any(fields.items() <= one.items() for one in (await api.read(listing))[listing.rpartition("/")[2]])

    await eventually(made)


async def test_a_proposed_note_is_kept_only_when_accepted(api, scripted, page):
    await api.run("Hello")
    scripted.say("Likes tea\nLikes rain")
    await page.goto(SETTINGS)
    await button(page, "Propose notes from recent runs").click()
    for text, choice in (("Likes tea", "Accept"), ("Likes rain", "Reject")):
        proposed = page.locator("li", has_text="proposed").filter(has_text=text)
        await button(proposed, choice).click()
        if choice == "Reject":
            await button(page.get_by_role("dialog").filter(has_text=text), choice).click()
        await expect(proposed).to_have_count(0)
    assert [note["text"] for note in (await api.read(f"{A}/notes"))["notes"]] == ["Likes tea"]


async def test_a_button_cannot_be_pressed_before_the_script_that_sends_it_has_come(api, scripted, page):
    async def slowly(route):
        await asyncio.sleep(1)
        await route.continue_()

    scripted.say("Loud and clear.")
    await page.route("**/forms.js", slowly)
    await page.goto(SETTINGS, wait_until="commit")
    await button(page, "Test openai-chat:scripted").click()
    await expect(page.locator("#test output")).to_contain_text("Loud and clear.")
