import asyncio

from tests.support.daemon import A, eventually, in_process
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.storage.home import Home

QUEUE = f"{A}/queue"


async def enqueue(api, text):
    return (await api.ok("POST", QUEUE, await api.message(text, requestId=text)))["item"]


async def statuses(api):
    return {item["message"]: item["status"] for item in (await api.read(QUEUE))["items"]}


async def test_items_run_in_arrival_order_with_other_work_and_a_repeat_is_the_same_item(api, scripted):
    held, conversation = scripted.say(hold=True), await api.new()
    await enqueue(api, "one")
    await scripted.received(1)
    two = await enqueue(api, "two")
    await api.run("three", conversationId=conversation, wait=False)
    dropped, last = await enqueue(api, "dropped"), await enqueue(api, "four")
    assert await enqueue(api, "two") == two and two["conversationId"] == conversation
    await api.ok("DELETE", f"{QUEUE}/{dropped['id']}")
    assert await statuses(api) == {"one": "running", "two": "pending", "four": "pending"}
    held.release()
    await api.ended(last["runId"])
    assert await api.asked(conversation) == ["one", "two", "three", "four"]
    assert await api.refused("DELETE", f"{QUEUE}/{last['id']}") == (409, "item_state_conflict")


async def test_an_item_that_a_crash_cut_off_stops_the_queue_and_nothing_else(process, model):
    model.say(hold=True)
    async with process.start("--model", "openai-chat:scripted").api() as api:
        cut, after = await enqueue(api, "cut"), await enqueue(api, "after")
        await model.received(1)
    process.kill()
    async with in_process(process.home) as api:
        assert (await api.run("other work"))["kind"] == "completed"
        assert await statuses(api) == {"cut": "uncertain", "after": "pending"}
        assert await api.refused("POST", f"{A}/conversations", await api.creation()) == (409, "agent_busy")
        await api.ok("POST", f"{QUEUE}/{cut['id']}/reconcile")
        await api.ended(after["runId"])
        assert (await api.asked(cut["conversationId"]), await statuses(api)) == (["cut", "after"], {})
    assert len(model.requests) == 3


async def test_a_restored_home_runs_no_item_and_no_schedule_by_itself(api, scripted, tmp_path):
    scripted.say(hold=True)
    await enqueue(api, "running")
    await enqueue(api, "pending")
    await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 3600, "message": "hourly"})
    await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Likes tea."})
    await scripted.received(1)
    await asyncio.to_thread(create, Home(api.home), tmp_path / "b.tgz")
    restore(tmp_path / "b.tgz", Home(tmp_path / "restored"))
    async with in_process(tmp_path / "restored") as restored:
        assert await statuses(restored) == {"running": "uncertain", "pending": "uncertain"}
        (trigger,) = (await restored.read(f"{A}/triggers"))["triggers"]
        assert (trigger["message"], trigger["enabled"], trigger["nextAt"]) == ("hourly", False, None)
        assert (await restored.read(f"{A}/notes"))["notes"][0]["text"] == "Likes tea."


async def test_a_held_wake_lands_where_it_was_bound(api):
    await api.add_agent("other")
    letter = {"from": "other", "payload": {"text": "hello"}}
    assert await api.refused("POST", f"{A}/messages", letter) == (403, "communication_denied")
    await api.set_posture("other", "assistant", "approval_required")
    held = await api.ok("POST", f"{A}/messages", letter)
    assert (await api.selection())["conversationId"] == held["conversationId"]
    newer = await api.new()
    assert (await api.ok("POST", f"/api/approvals/{held['approvalId']}/approve"))["approval"][
        "payloadKind"
    ] == "message"
    await api.ended(held["runId"])
    assert await api.asked(held["conversationId"]) == ["[A message from Agent other]\n\nhello"]
    assert (await api.selection())["conversationId"] == newer


async def test_two_agents_cannot_wake_each_other_for_ever(api, scripted, monkeypatch):
    def always_write_back(request):
        last, described = request["messages"][-1], request["tools"][-1]["function"]["description"]
        letter = {"agent": described.rpartition(": ")[2].rstrip("."), "text": "you again"}
        scripted.say("done") if last["role"] == "tool" else scripted.call("send_message", **letter)
        return answer(request)

    answer = scripted.answer
    monkeypatch.setattr(scripted, "answer", always_write_back)
    await api.add_agent("other", model="openai-chat:scripted")
    await api.set_posture("assistant", "other", "allow")
    await api.set_posture("other", "assistant", "allow")
    await api.run("begin")

    async def all_ended():
        return len(await api.events(type="run.settled")) == len(await api.events(type="run.accepted"))

    await eventually(all_ended)
    assert [event["data"]["depth"] for event in await api.events(type="run.accepted")] == [0, 1, 2, 3, 4]
