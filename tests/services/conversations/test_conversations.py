import asyncio
from collections import Counter
from uuid import uuid4

import pytest

from tests.support.daemon import NOTHING_SELECTED, A, in_process, refusal

LIST = f"{A}/conversations"


async def test_new_takes_the_request_id_selects_it_and_keeps_earlier_history(api):
    assert await api.selection() == NOTHING_SELECTED
    first = (await api.chat("hello"))[0]["conversationId"]
    body = await api.creation()
    created = await api.ok("POST", LIST, body)
    assert created["selection"] == {"conversationId": body["requestId"], "revision": 2}
    assert (created["conversation"]["title"], created["conversation"]["titleRevision"]) == ("Conversation 2", 1)
    assert await api.asked(first) == ["hello"]
    assert (await api.read(f"{A}/sessions/messages"))["messages"] == []
    size = api.transcript_file(body["requestId"]).stat().st_size
    assert await api.read(f"{A}/sessions/head") == {
        "selection": created["selection"],
        "size": size,
        "unavailable": False,
    }


async def test_of_clients_that_race_new_exactly_one_wins(api):
    bodies = [await api.creation() for _ in range(32)]
    replies = await asyncio.gather(*(api.post(LIST, json=body) for body in bodies))
    assert Counter(reply.json().get("code") for reply in replies) == {None: 1, "conversation_conflict": 31}
    assert [reply.json()["selection"] for reply in replies] == [await api.selection()] * 32
    assert len(list(api.home.glob("agents/*/sessions/*"))) == (await api.read(LIST))["total"] == 1
    assert list((api.home / "staging").iterdir()) == []


async def test_clients_that_repeat_one_request_all_get_one_conversation(api):
    body = await api.creation(title="Plans")
    replies = await asyncio.gather(*(api.ok("POST", LIST, body) for _ in range(32)))
    assert replies == [replies[0]] * 32
    assert len(await api.events(type="conversation.created")) == 1


async def test_a_repeat_selects_and_appends_nothing_after_a_rename_and_a_restart(home):
    async with in_process(home) as api:
        body = await api.creation(title="Plans")
        await api.ok("POST", LIST, body)
        await api.ok("PATCH", f"{LIST}/{body['requestId']}", {"title": "Other", "expectedTitleRevision": 1})
        newer = await api.new()
    async with in_process(home) as api:
        before = await api.events()
        repeated = await api.ok("POST", LIST, {**body, "requestId": body["requestId"].upper()})
        assert repeated["conversation"]["title"] == "Other"
        assert repeated["selection"] == {"conversationId": newer, "revision": 2}
        assert await api.events() == before


async def test_a_request_id_cannot_be_used_with_other_input_or_another_agent(api):
    body = await api.creation(title="Plans")
    await api.ok("POST", LIST, body)
    for path, other in [
        (LIST, {"title": "Other"}),
        (LIST, {"title": None}),
        (LIST, {"expectedSelection": await api.selection()}),
        (f"{await api.add_agent('other')}/conversations", {}),
    ]:
        assert await api.refused("POST", path, body | other) == (409, "conversation_request_conflict")


async def test_while_busy_a_repeat_and_a_stale_selection_are_answered_before_busy(api, scripted):
    body = await api.creation()
    await api.ok("POST", LIST, body)
    scripted.say(hold=True)
    await api.run("work", wait=False)
    assert (await api.ok("POST", LIST, body))["conversation"]["id"] == body["requestId"]
    assert await api.refused("POST", LIST, body | {"requestId": str(uuid4())}) == (409, "conversation_conflict")
    assert await api.refused("POST", LIST, await api.creation()) == (409, "agent_busy")
    assert await api.refused("POST", f"{A}/chat", await api.message("hi")) == (409, "agent_busy")


async def test_a_message_for_a_selection_that_has_changed_is_refused_and_writes_nothing(api):
    seen = await api.new()
    body = await api.message("for the first", attachments=[{"name": "a.txt", "mimeType": "text/plain", "data": "eA=="}])
    newer = await api.new()
    before = await api.events()
    reply = await api.post(f"{A}/chat", json=body)
    assert refusal(reply) == (409, "conversation_conflict")
    assert reply.json()["selection"] == {"conversationId": newer, "revision": 2}
    assert (await api.events(), await api.messages(seen), await api.messages(newer)) == (before, [], [])
    assert list(api.workspace.iterdir()) == []


async def test_rename_trims_checks_the_revision_and_leaves_the_selection(api):
    path = f"{LIST}/{await api.new()}"
    await api.new()
    selection = await api.selection()
    renamed = (await api.ok("PATCH", path, {"title": "  " + "é" * 200 + "\n", "expectedTitleRevision": 1}))[
        "conversation"
    ]
    assert (renamed["title"], renamed["titleRevision"]) == ("é" * 200, 2)
    assert await api.refused("PATCH", path, {"title": "Late", "expectedTitleRevision": 1}) == (409, "title_conflict")
    assert (await api.read(path))["selection"] == selection


@pytest.mark.parametrize("step", [0, -1000])
async def test_changes_keep_their_order_under_a_frozen_or_backward_clock(api, clock, step):
    clock.now = 1_800_000_000_000
    made = []
    for _ in range(100):
        clock.now += step
        made.append(await api.new())
    assert [c["id"] for c in (await api.read(LIST, limit=100))["conversations"]] == made[::-1]
    page = await api.read(LIST, offset=90)
    assert (len(page["conversations"]), page["total"], page["limit"], page["offset"]) == (10, 100, 20, 90)


async def test_history_pages_back_from_the_end(api):
    conversation = await api.new()
    for number in range(4):
        await api.chat(f"message {number}")
    everything, pages, before = await api.messages(conversation), [], {}
    while not pages or pages[-1]["hasMore"]:
        pages.append(await api.read(f"{LIST}/{conversation}", limit=3, **before))
        before = {"before": pages[-1]["messages"][0]["id"]}
    assert [page["messages"] for page in pages] == [everything[5:], everything[2:5], everything[:2]]
    assert await api.refused("GET", f"{LIST}/{conversation}", before="nothing") == (404, "not_found")


async def test_another_agents_conversation_is_not_found(api):
    conversation, other = await api.new(), await api.add_agent("other")
    path = f"{other}/conversations/{conversation}"
    for method, where, body in [
        ("GET", path, None),
        ("GET", f"{path}/runs", None),
        ("PATCH", path, {"title": "Mine", "expectedTitleRevision": 1}),
        ("POST", f"{other}/runs", {"message": "hi", "conversationId": conversation}),
    ]:
        assert await api.refused(method, where, body) == (404, "not_found")
