"""What a start makes of a run that a crash cut short."""

import json
import shutil

import pytest

from tests.support.daemon import A, in_process
from turnlog.runtime.turns.context import NO_RESULT_NOTICE

STRAY = {"type": "message", "id": "stray", "parentId": None, "timestamp": "2026-01-01T00:00:00.000Z"}
LINE = json.dumps({**STRAY, "message": {"role": "user", "content": "remains"}}).encode()
TAILS = {"half a line": LINE[:60], "no newline": LINE, "NUL bytes": bytes(300)}


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture
async def crashed(api, scripted, tmp_path):
    """A copy of a home as it stood in mid-run, which is what a crash leaves."""
    conversation = await api.new()
    await api.chat("first")
    scripted.say(hold=True)
    run = await api.run("second", conversationId=conversation, wait=False)
    await scripted.received(2)
    copy = shutil.copytree(api.home, tmp_path / "crashed")
    return copy, copy / api.transcript_file(conversation).relative_to(api.home), run["runId"]


async def test_after_a_kill_the_run_is_interrupted_and_no_tool_runs_again(model, process, home):
    model.say(calls=[("write_file", {"path": "a.txt", "content": "once"}), ("deliver_file", {"path": "a.txt"})])
    model.say(hold=True)
    async with process.start("--model", "openai-chat:scripted").api() as api:
        request = {"conversationId": await api.new(), "requestId": "6f1c1c1e-0c0b-4b7e-9a55-0d5f6f0a1b2c"}
        run = await api.run("make it", wait=False, **request)
        await model.received(2)
        so_far = await api.messages(run["conversationId"])
        await api.run("waiting", conversationId=run["conversationId"], wait=False)
    process.kill()
    (api.workspace / "a.txt").unlink()

    async with in_process(home) as api:
        repeated = await api.run("make it", **request)
        assert (repeated["runId"], repeated["kind"], repeated["steps"]) == (run["runId"], "interrupted", 1)
        assert (await api.run("next", conversationId=run["conversationId"]))["kind"] == "completed"
        assert (await api.messages(run["conversationId"]))[:4] == so_far
        assert await api.asked(run["conversationId"]) == ["make it", "waiting", "next"]
        assert [result["id"] for result in (await api.read("/api/results"))["results"]] == repeated["resultIds"]
        assert len(repeated["resultIds"]) == 1
        assert not (api.workspace / "a.txt").exists()
        assert len(model.requests) == 4


async def test_a_call_that_a_crash_left_unanswered_is_not_run_and_the_model_is_told_so(crashed, model):
    home, file, _ = crashed
    call = {"type": "toolCall", "id": "open", "name": "write_file", "arguments": {"path": "a.txt", "content": "x"}}
    parent = json.loads(file.read_bytes().splitlines()[-1])["id"]
    entry = {**STRAY, "parentId": parent, "message": {"role": "assistant", "content": [call]}}
    append(file, json.dumps(entry).encode() + b"\n")

    async with in_process(home) as api:
        assert (await api.messages(file.stem))[-1]["toolCalls"][0]["id"] == "open"
        assert (await api.chat("third"))[-1]["exit"]["kind"] == "completed"
        (answer,) = (message for message in model.requests[-1]["messages"] if message["role"] == "tool")
        (sent,) = (call for message in model.requests[-1]["messages"] for call in message.get("tool_calls", ()))
        assert answer["tool_call_id"] == sent["id"] and NO_RESULT_NOTICE in answer["content"]
        assert not (api.workspace / "a.txt").exists()


@pytest.mark.parametrize("tail", [*TAILS.values(), bytes(300) + LINE + b"\n"], ids=[*TAILS, "a hole"])
async def test_whole_lines_of_a_crashed_run_are_kept_and_its_torn_tail_is_set_aside(crashed, tail):
    home, file, run = crashed
    whole = file.read_bytes()
    append(file, tail)

    async with in_process(home) as api:
        assert (await api.ended(run))["kind"] == "interrupted"
        assert file.read_bytes() == whole
        await api.chat("third")
        assert await api.asked(file.stem) == ["first", "second", "third"]
    (torn,) = home.glob("agents/*/torn/*")
    assert tail in torn.read_bytes()


async def test_recovery_adopts_no_line_that_would_hide_earlier_turns(crashed):
    home, file, _ = crashed
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:-1]) + LINE + b"\n")

    async with in_process(home) as api:
        assert await api.asked(file.stem) == ["first"]


async def test_a_crashed_run_without_its_transcript_still_frees_the_agent(crashed):
    home, file, run = crashed
    file.unlink()

    async with in_process(home) as api:
        assert (await api.read(f"/api/runs/{run}"))["result"]["kind"] == "interrupted"
        assert (await api.read(f"{A}/sessions/head"))["unavailable"]
        await api.new()
    assert not file.exists()


@pytest.mark.parametrize("tail", TAILS.values(), ids=TAILS)
async def test_remains_after_a_settled_run_do_not_fuse_with_the_next_turn(api, tail):
    conversation = await api.new()
    await api.chat("first")
    file = api.transcript_file(conversation)
    append(file, tail)

    assert await api.asked(conversation) == ["first"]
    assert file.read_bytes().endswith(tail)
    await api.chat("second")
    assert await api.asked(conversation) == ["first", "second"]
    assert len([json.loads(line) for line in file.read_bytes().splitlines()]) == 5
