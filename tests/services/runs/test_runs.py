import asyncio
import json

import pytest

from tests.support.daemon import NOTHING_SELECTED, A, attachment, events_in, eventually, frames_of, in_process
from turnlog.api import streams


def kinds(frames):
    return [frame["event"]["type"] if frame["kind"] == "event" else frame["kind"] for frame in frames]


async def test_chat_on_an_empty_selection_makes_a_conversation_and_streams_the_run(api):
    (api.workspace / "a.txt").write_text("words")
    frames = await api.chat("/deliver a.txt")
    assert kinds(frames) == [
        *("started", "user_message", "tool_call", "tool_result", "file"),
        *("assistant_delta", "assistant_message", "done"),
    ]
    assert frames[0]["selection"] == {"conversationId": frames[0]["conversationId"], "revision": 1}
    _, call, answer, _ = await api.messages(frames[0]["conversationId"])
    assert json.loads(call["toolCalls"][0]["arguments"]) == {"path": "a.txt"}
    assert (answer["role"], answer["toolCallId"]) == ("tool", call["toolCalls"][0]["id"])
    assert answer["result"] == {"resultId": frames[-1]["exit"]["resultIds"][0]}
    replayed = frames_of(await api.get(f"/api/runs/{frames[0]['runId']}/stream"))
    assert replayed == [frame for frame, kind in zip(frames, kinds(frames), strict=True) if kind != "assistant_delta"]


async def test_runs_name_their_target_and_never_change_the_selection(api):
    first = await api.run("one")
    second = await api.run("two", conversationId=first["conversationId"])
    assert (await api.run("three"))["conversationId"] != first["conversationId"] == second["conversationId"]
    assert await api.selection() == NOTHING_SELECTED
    assert (await api.read(f"/api/runs/{second['runId']}"))["result"] == second
    turns = (await api.read(f"{A}/conversations/{first['conversationId']}/runs"))["runs"]
    assert [(turn["turnIndex"], turn["result"]) for turn in turns] == [(0, first), (1, second)]
    own = await api.read(f"/api/runs/{second['runId']}/transcript")
    assert own == turns[1]["transcript"]
    assert (own["run"]["message"], own["run"]["origin"]) == ("two", "run")
    assert own["messages"] == (await api.messages(first["conversationId"]))[2:]


async def test_waiting_runs_start_in_arrival_order_and_only_twenty_may_wait(api, scripted):
    held, conversation = scripted.say("first", hold=True), await api.new()
    started = [await api.run(f"{number}", conversationId=conversation, wait=False) for number in range(21)]
    assert await api.refused("POST", f"{A}/runs", {"message": "too many"}) == (429, "queue_full")
    assert (await api.read(f"{A}/conversations"))["total"] == 1
    waiting = await api.read(f"/api/runs/{started[-1]['runId']}")
    assert (waiting["run"]["message"], waiting["result"]) == ("20", None)
    held.release()
    assert (await api.ended(started[-1]["runId"]))["kind"] == "completed"
    assert await api.asked(conversation) == [f"{number}" for number in range(21)]
    assert api.service.store.db.execute(
        "SELECT COUNT(*) FROM texts WHERE body != zeroblob(length(body))"
    ).fetchone() == (0,)


async def test_a_stop_interrupts_the_run_and_keeps_the_waiting_one_for_the_next_start(home, model):
    model.say(hold=True)
    async with in_process(home) as api:
        await api.ok("PATCH", A, {"model": "openai-chat:scripted"})
        running, waiting = await api.run("one", wait=False), await api.run("two", wait=False)
        await model.received(1)
    async with in_process(home) as api:
        assert (await api.ended(running["runId"]))["kind"] == "interrupted"
        assert (await api.ended(waiting["runId"]))["finalText"] == "ok"
    assert len(model.requests) == 2


async def test_one_request_id_is_one_run_at_once_and_after_a_restart(home):
    async with in_process(home) as api:
        exits = await asyncio.gather(*(api.run("once", requestId="r-1") for _ in range(8)))
        body = await api.message("chat once", requestId="r-2")
        chats = await asyncio.gather(*(api.post(f"{A}/chat", json=body) for _ in range(8)))
    async with in_process(home) as api:
        assert exits == [await api.run("once", requestId="r-1")] * 8
        again = frames_of(await api.post(f"{A}/chat", json=body))[-1]
        assert [frames_of(chat)[-1] for chat in chats] == [again] * 8
        other = {"message": "other", "requestId": "r-1"}
        assert await api.refused("POST", f"{A}/runs", other) == (409, "run_request_conflict")
        assert len(await api.events(type="run.started")) == len(await api.events(type="conversation.created")) == 2


async def test_a_client_that_leaves_does_not_stop_the_run_and_can_rejoin_it(api, scripted):
    held = scripted.say("the answer", hold=True)
    async with api.stream("POST", f"{A}/chat", json=await api.message("question")) as response:
        started = json.loads(await anext(response.aiter_lines()))
    turns = await api.read(f"{A}/conversations/{started['conversationId']}/runs")
    assert [(turn["transcript"]["run"]["message"], turn["result"]) for turn in turns["runs"]] == [("question", None)]
    async with api.stream("GET", f"/api/runs/{started['runId']}/stream") as response:
        held.release()
        frames = frames_of(response) if await response.aread() else []
    assert kinds(frames) == ["started", "user_message", "assistant_delta", "assistant_message", "done"]
    assert frames[-1]["exit"]["finalText"] == "the answer"


async def test_cancel_interrupts_the_run_keeps_what_was_said_and_frees_the_agent(api, scripted):
    assert await api.refused("POST", f"{A}/cancel") == (409, "agent_idle")
    scripted.say("half an ans", hold=True)
    frames = []
    async with api.stream("POST", f"{A}/chat", json=await api.message("question")) as response:
        async for line in response.aiter_lines():
            frames.append(json.loads(line))
            if kinds(frames)[-1] == "assistant_delta":
                assert (await api.post(f"{A}/cancel")).status_code == 204
    assert frames[-1]["exit"]["kind"] == "interrupted"
    assert (await api.chat("again"))[-1]["exit"]["kind"] == "completed"
    said = [message["content"] for message in await api.messages(frames[0]["conversationId"])]
    assert said == ["question", "half an ans", "again", "ok"]


async def test_a_run_ends_at_its_step_limit(api, scripted):
    await api.ok("PATCH", A, {"limits": {"steps": 2}})
    for _ in range(3):
        scripted.call("list_files")
    exit = await api.run("loop")
    assert (exit["kind"], exit["steps"], len(scripted.requests)) == ("failed", 2, 2)
    assert "limits.steps" in exit["reason"]


async def test_attachments_never_overwrite_and_the_transcript_holds_their_paths(api):
    files = [attachment("a.txt", b"first bytes"), attachment("a.txt", b"second bytes")]
    conversation = (await api.chat("", attachments=files))[0]["conversationId"]
    saved = {path.name: path.read_bytes() for path in (api.workspace / "uploads").iterdir()}
    assert saved == {"a.txt": b"first bytes", "a-2.txt": b"second bytes"}
    assert await api.asked(conversation) == ["[Attached: uploads/a.txt]\n[Attached: uploads/a-2.txt]"]


async def test_a_tool_result_is_cut_at_its_limit(api):
    (api.workspace / "long.txt").write_text("é" * 200_000)
    (result,) = events_in(await api.chat("/read long.txt"), "tool_result")
    text, notice = result["content"].split("\n")
    assert 255 * 1024 <= len(result["content"].encode()) <= 256 * 1024 and set(text) == {"é"}
    assert notice.endswith(f"with offset {len(text.encode())}]")


async def test_a_quiet_stream_sends_heartbeats(api, scripted, monkeypatch):
    monkeypatch.setattr(streams, "HEARTBEAT_SECONDS", 0.01)
    scripted.say(hold=True)
    async with api.stream("POST", f"{A}/chat", json=await api.message("wait")) as response:
        lines = response.aiter_lines()
        assert [await anext(lines) != "" for _ in range(3)] == [True, True, False]


@pytest.mark.parametrize("method", ["move", "delete"])
async def test_an_agent_cannot_be_moved_or_deleted_during_a_run(api, scripted, method):
    await api.ok("POST", "/api/teams", {"id": "other"})
    held = scripted.say(hold=True)
    await api.run("work", wait=False)
    request = ("PATCH", A, {"teamId": "other"}) if method == "move" else ("DELETE", A)
    assert await api.refused(*request) == (409, "agent_busy")
    held.release()
    await eventually(lambda: api.events(type="run.settled"))
    assert await api.ok(*request)


async def test_a_message_is_kept_when_its_attachment_cannot_be_saved(api):
    (api.workspace / "uploads").write_text("a file in the folder's place")
    frames = await api.chat("keep me", attachments=[attachment("a.txt", b"x")])
    assert frames[-1]["exit"]["kind"] == "failed" and "a.txt" in frames[-1]["exit"]["reason"]
    assert await api.asked(frames[0]["conversationId"]) == ["keep me\n\n[Not saved: a.txt]"]


async def test_a_delivery_that_a_cancel_overtakes_is_in_the_history(api):
    (api.workspace / "big").write_bytes(bytes(20 * 1024 * 1024))
    frames = []
    async with api.stream("POST", f"{A}/chat", json=await api.message("/deliver big")) as response:
        async for line in response.aiter_lines():
            frames.append(json.loads(line))
            if kinds(frames)[-1] == "tool_call":
                assert await api.refused("POST", f"{A}/cancel", runId="another") == (409, "agent_idle")
                await api.post(f"{A}/cancel", params={"runId": frames[0]["runId"]})
    cited = [m["result"]["resultId"] for m in await api.messages(frames[0]["conversationId"]) if "result" in m]
    assert cited == [result["id"] for result in (await api.read("/api/results"))["results"]]
