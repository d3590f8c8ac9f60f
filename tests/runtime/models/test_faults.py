"""Replies that are cut, late, refused or too large."""

import asyncio
import gzip
import itertools
import json
import time
from email.utils import formatdate

import pytest

from tests.support.daemon import A, events_in, eventually
from tests.support.faulty_provider import FaultyProvider, stream
from tests.support.model_server import Reply
from turnlog.runtime.models import patience
from turnlog.runtime.models.providers import reply_limits
from turnlog.runtime.turns import runner, turn
from turnlog.runtime.turns.recorder import Recorder

WRITE = ("write_file", {"path": "a.txt", "content": "x"})
TOO_LONG = "prompt is too long: 9000 tokens > 8000 maximum"

every_protocol = pytest.mark.parametrize("faulty", ["openai-chat", "openai", "anthropic"], indirect=True)


@pytest.fixture
async def faulty(request, model, api, monkeypatch):
    monkeypatch.setattr(patience, "FIRST_WAIT_SECONDS", 0.01)
    with FaultyProvider() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        await api.ok("PATCH", A, {"model": f"{getattr(request, 'param', 'openai-chat')}:scripted"})
        yield server


def shown(frames):
    """The text that a client ends up with."""
    text = ""
    for event in (frame["event"] for frame in frames if "event" in frame):
        if event["type"] == "assistant_delta":
            text += event["text"]
        elif event["type"] == "assistant_restart":
            text = ""
    return text


@every_protocol
async def test_a_cut_or_empty_reply_fails_with_its_text_and_usage_and_runs_no_tool(api, faulty):
    for text, how, reason in (
        ("Half", {"finish": "length"}, "output limit"),
        ("Half", {"finish": "length", "calls": [WRITE]}, "output limit"),
        ("Half", {"finish": "content_filter", "calls": [WRITE]}, "content filter"),
        ("", {}, "empty"),
        ("", {"thinking": "Hm"}, "empty"),
    ):
        faulty.say(text, **how)
        exit = await api.run("Write")
        assert (exit["kind"], exit["finalText"], exit["usage"]["outputTokens"]) == ("failed", text, 3)
        assert reason in exit["reason"] and not (api.workspace / "a.txt").exists()
        assert (await api.read(f"/api/runs/{exit['runId']}"))["result"] == exit


async def test_done_without_a_finish_reason_is_complete_and_a_mere_stop_is_cut(api, faulty):
    for ending, kind in ((b"data: [DONE]\n\n", "completed"), (b"", "failed")):
        faulty.send(lambda path, ending=ending: [*stream(path, Reply("data: [DONE]"), "text"), ending])
        exit = await api.run("Hello")
        assert (exit["kind"], exit["finalText"]) == (kind, "data: [DONE]")


@every_protocol
async def test_overload_is_waited_out_in_view_and_repeats_no_tool(api, faulty):
    faulty.say(calls=[WRITE])
    for status in (529, 503, 429, 529):
        faulty.refuse(status)
    frames = await api.chat("Write")
    assert frames[-1]["exit"]["finalText"] == "ok" and len(events_in(frames, "tool_result")) == 1
    waits = [event["seconds"] for event in events_in(frames, "retrying")]
    assert len(waits) == 4 and waits == sorted(waits) and len(faulty.requests) == 6


@every_protocol
async def test_text_from_before_a_retry_is_neither_shown_nor_stored_twice(api, faulty):
    for again, restarts in (("The total is 12.", 0), ("It is 12.", 1), ("The", 1)):
        faulty.overload_after("The total")
        faulty.say(again)
        frames = await api.chat("Sum")
        assert (shown(frames), len(events_in(frames, "assistant_restart"))) == (again, restarts)
        messages = await api.messages(frames[0]["conversationId"])
        assert [message["content"] for message in messages[-2:]] == ["Sum", again]


async def test_retry_after_is_obeyed_and_waiting_has_an_end(api, faulty, monkeypatch):
    faulty.refuse(429, retry_after="1")
    assert [event["seconds"] for event in events_in(await api.chat("Hello"), "retrying")] == [1]
    faulty.refuse(429, retry_after=formatdate(time.time() + 3600, usegmt=True))
    assert "asks for a wait of 3" in (await api.run("Hello"))["reason"]
    monkeypatch.setattr(patience, "PATIENCE_SECONDS", 0.05)
    for _ in range(10):
        faulty.refuse(429)
    assert "rate limit" in (await api.run("Hello"))["reason"]


@every_protocol
async def test_an_account_without_credit_is_not_waited_for(api, faulty):
    faulty.refuse(429, "You exceeded your current quota", kind="insufficient_quota")
    assert "billing" in (await api.run("Hello"))["reason"] and len(faulty.requests) == 1


async def test_a_wait_can_be_cancelled(api, faulty):
    faulty.refuse(529, retry_after="50")
    chat = asyncio.create_task(api.chat("Hello"))
    await eventually(lambda: faulty.requests)
    await asyncio.sleep(0.2)
    await api.ok("POST", f"{A}/cancel", {})
    assert (await chat)[-1]["exit"]["kind"] == "interrupted" and len(faulty.requests) == 1


@every_protocol
async def test_a_silent_stream_times_out(api, faulty, monkeypatch):
    def fall_silent(path):
        yield from stream(path, Reply("So"), "text")
        faulty.closing.wait(60)

    monkeypatch.setattr("turnlog.runtime.models.providers.provider.SILENCE_SECONDS", 0.5)
    monkeypatch.setattr("turnlog.runtime.models.providers.provider.SILENCE_SHARE", 0)
    faulty.send(fall_silent)
    exit = await api.run("Hello")
    assert "silent" in exit["reason"] and exit["finalText"] == "So"


@every_protocol
async def test_an_overflow_is_tried_once_more_with_the_newer_half_of_the_runs(api, faulty):
    for word in ("alpha", "bravo", "charlie", "delta"):
        await api.chat(word)
    faulty.refuse(400, TOO_LONG)
    frames = await api.chat("echo")
    sent = json.dumps(faulty.requests[-1])
    assert [word in sent for word in ("alpha", "bravo", "charlie", "delta")] == [False, False, True, True]
    assert frames[-1]["exit"]["kind"] == "completed" and "left out" in events_in(frames, "retrying")[0]["reason"]
    faulty.refuse(400, TOO_LONG)
    faulty.refuse(400, TOO_LONG)
    assert "context window" in (await api.chat("foxtrot"))[-1]["exit"]["reason"]


async def test_a_message_that_overflowed_does_not_fail_the_next_run_too(api, faulty):
    for word in ("alpha", "bravo", "charlie"):
        await api.chat(word)
    for _ in range(3):
        faulty.refuse(400, TOO_LONG)
    assert (await api.chat("huge " * 2000))[-1]["exit"]["kind"] == "failed"
    await api.chat("echo")
    assert ["huge" in json.dumps(request) for request in faulty.requests[-2:]] == [True, False]


@every_protocol
async def test_a_flood_fails_the_run_at_a_named_limit(api, faulty, monkeypatch):
    monkeypatch.setattr(reply_limits, "STREAM_BYTES", 10 * 2**20)
    for body, how, limit in (
        (lambda _: itertools.chain([b"data: "], itertools.repeat(b"x" * 65536)), {}, "8 MiB in one piece"),
        (lambda _: itertools.repeat(b"x" * 65536), {"status": 500}, "8 MiB in one piece"),
        (lambda _: [gzip.compress(b"x" * 9 * 2**20, 1)], {"headers": {"Content-Encoding": "gzip"}}, "in one piece"),
        (lambda _: itertools.repeat(b": " + b"x" * 65536 + b"\n\n"), {}, "in one stream"),
        (lambda path: stream(path, Reply("x" * (2 * 2**20 + 1))), {}, "2 MiB in one reply"),
        (lambda path: stream(path, Reply(calls=[WRITE] * 5000)), {}, "128 tool calls"),
    ):
        faulty.send(body, **how)
        assert limit in (await api.run("Hello"))["reason"]
    assert not (api.workspace / "a.txt").exists()
    faulty.send(lambda path: [gzip.compress(b"".join(stream(path, Reply("Fine"))))], 200, {"Content-Encoding": "gzip"})
    assert (await api.run("Hello"))["finalText"] == "Fine"


@pytest.mark.parametrize(("owner", "name"), [(Recorder, "reply"), (turn.Turn, "run_to_end"), (runner, "_record_exit")])
async def test_whatever_is_raised_a_run_ends_and_frees_its_agent(api, monkeypatch, owner, name):
    real, faults = getattr(owner, name), [MemoryError(), MemoryError()][: 2 if owner is runner else 1]

    def failing(*arguments):
        if faults:
            raise faults.pop()
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)
    assert (await api.chat("Hello"))[-1]["exit"]["kind"] == "failed"
    assert (await api.chat("Again"))[-1]["exit"]["kind"] == "completed"


@every_protocol
async def test_compact_and_review_store_nothing_that_was_cut_and_outlast_overload_and_overflow(api, faulty):
    await api.chat("alpha " * 400)
    conversation = (await api.chat("bravo " * 400))[0]["conversationId"]
    compact = ("POST", f"{A}/chat/compact", {"expectedSelection": await api.selection()})
    for request in (("POST", f"{A}/review"), compact):
        faulty.say("Half a", finish="length")
        assert await api.refused(*request) == (424, "model_failed")
    assert len(await api.messages(conversation)) == 4 and "Half" not in str(await api.read(f"{A}/candidates"))

    faulty.refuse(529)
    faulty.refuse(400, TOO_LONG)
    assert (await api.ok("POST", f"{A}/review"))["reviewedRuns"] == 1
    assert "bravo" not in json.dumps(faulty.requests[-1])

    faulty.overload_after("o")
    faulty.refuse(400, TOO_LONG)
    assert (await api.ok(*compact))["summary"] == "ok"
    assert "bravo" in json.dumps(faulty.requests[-2:]) and "alpha" not in json.dumps(faulty.requests[-1])
