import asyncio
import resource

import pytest

from tests.support.daemon import A, eventually, in_process

BUSY = (409, "agent_busy")


async def allow(api, concurrency):
    await api.ok("PATCH", A, {"limits": {"concurrency": concurrency}})


async def load(api):
    (agent,) = (await api.read("/api/status"))["agents"]
    return agent["running"], agent["waiting"]


async def hang(api, model, conversation=None):
    """Start a run that lasts until its reply is released."""
    reply, asked = model.say("Done.", hold=True), len(model.requests)
    run = await api.run("hang", conversationId=conversation, wait=False)
    await model.received(asked + 1)
    return run | {"reply": reply}


async def test_a_busy_conversation_keeps_its_order_and_holds_up_no_other(api, scripted):
    await allow(api, 2)
    first = await hang(api, scripted)
    later = [await api.run(text, conversationId=first["conversationId"], wait=False) for text in ("two", "three")]
    assert (await api.run("elsewhere"))["kind"] == "completed"
    assert await load(api) == (1, 2)
    first["reply"].release()
    await api.ended(later[-1]["runId"])
    assert await api.asked(first["conversationId"]) == ["hang", "two", "three"]


async def test_the_line_grows_with_the_slots_and_raising_them_starts_what_waits(api, scripted):
    await allow(api, 2)
    for _ in range(2):
        await hang(api, scripted)
    waiting = [await api.run("later", wait=False) for _ in range(40)]
    assert await api.refused("POST", f"{A}/runs", {"message": "too many"}) == (429, "queue_full")
    assert await load(api) == (2, 40)
    await allow(api, 6)
    assert {(await api.ended(run["runId"]))["kind"] for run in waiting} == {"completed"}
    assert await load(api) == (2, 0)


async def test_only_the_conversation_that_is_touched_or_left_can_be_busy(api, scripted):
    await allow(api, 2)
    other = (await hang(api, scripted))["conversationId"]
    spare, mine = await api.new(), await api.new()
    assert (await api.chat("hello"))[-1]["exit"]["kind"] == "completed"
    here = {"expectedSelection": await api.selection()}
    await api.ok("POST", f"{A}/chat/compact", here)
    await api.ok("POST", f"{A}/chat/truncate", here | {"keepCount": 0})
    await api.ok("DELETE", f"{A}/conversations/{spare}")
    assert await api.refused("DELETE", f"{A}/conversations/{other}") == BUSY
    assert await api.refused("POST", f"{A}/conversations/{other}/select", here) == BUSY
    assert await api.refused("POST", f"{A}/conversations/{other}/fork", await api.creation()) == BUSY
    await api.ok("POST", "/api/teams", {"id": "away"})
    assert await api.refused("PATCH", A, {"teamId": "away"}) == await api.refused("DELETE", A) == BUSY

    await hang(api, scripted, mine)
    assert await api.refused("POST", f"{A}/chat", await api.message("again")) == BUSY
    assert await api.refused("POST", f"{A}/chat/compact", here) == BUSY
    assert await api.refused("POST", f"{A}/conversations", await api.creation()) == BUSY


async def test_chat_waits_for_a_slot(api, scripted):
    await allow(api, 2)
    first, _ = await hang(api, scripted), await hang(api, scripted)
    chat = asyncio.create_task(api.chat("hello"))

    async def is_waiting():
        return await load(api) == (2, 1)

    await eventually(is_waiting)
    first["reply"].release()
    assert (await chat)[-1]["exit"]["kind"] == "completed"


async def test_a_compaction_holds_its_own_conversation_only(api, scripted):
    await allow(api, 3)
    mine = (await api.chat("hello"))[-1]["exit"]["conversationId"]
    summary, here = scripted.say("A summary.", hold=True), {"expectedSelection": await api.selection()}
    compacting = asyncio.create_task(api.ok("POST", f"{A}/chat/compact", here))
    await scripted.received(2)
    after = await api.run("after", conversationId=mine, wait=False)
    assert (await api.run("elsewhere"))["kind"] == "completed"
    assert await load(api) == (0, 1)
    summary.release()
    await compacting
    assert (await api.ended(after["runId"]))["kind"] == "completed"


async def test_a_schedule_never_overlaps_itself(api, scripted):
    await allow(api, 5)
    made = await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 3600, "message": "tick"})
    path, first = f"/api/triggers/{made['trigger']['id']}", scripted.say("Done.", hold=True)
    await api.ok("POST", f"{path}/run")
    await scripted.received(1)
    await api.ok("PATCH", path, {"conversationId": (await api.run("elsewhere"))["conversationId"]})
    second = await api.ok("POST", f"{path}/run")
    await api.run("elsewhere again")
    assert await load(api) == (1, 1)
    first.release()
    assert (await api.ended(second["occurrence"]["runId"]))["kind"] == "completed"


async def test_cancel_without_a_run_never_guesses_among_other_conversations(api, scripted):
    await allow(api, 3)
    mine = await hang(api, scripted, await api.new())
    one, two = await hang(api, scripted), await hang(api, scripted)
    await api.ok("POST", f"{A}/cancel")
    assert (await api.ended(mine["runId"]))["kind"] == "interrupted"
    assert await api.refused("POST", f"{A}/cancel") == BUSY
    stranger = await api.add_agent("stranger")
    assert await api.refused("POST", f"{stranger}/cancel", runId=one["runId"]) == (409, "agent_idle")
    await api.ok("POST", f"{A}/cancel", runId=one["runId"])
    two["reply"].release()
    assert [(await api.ended(run["runId"]))["kind"] for run in (one, two)] == ["interrupted", "completed"]


async def test_a_kill_interrupts_every_run_under_way_however_few_files_the_shell_allowed(process, model):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    async with process.start("--model", "openai-chat:scripted", preexec_fn=few_files).api() as api:
        await allow(api, 30)
        cut = [await hang(api, model) for _ in range(30)]
        waiting = await api.run("later", wait=False)
    process.kill()
    async with in_process(process.home) as api:
        assert {(await api.ended(run["runId"]))["kind"] for run in cut} == {"interrupted"}
        assert (await api.ended(waiting["runId"]))["kind"] == "completed"
    assert len(model.requests) == 31


@pytest.mark.parametrize("concurrency", [0, 501, 1.5])
async def test_concurrency_is_a_whole_number_from_1_to_500(api, concurrency):
    assert (await api.refused("PATCH", A, {"limits": {"concurrency": concurrency}}))[0] == 400
