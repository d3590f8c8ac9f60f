"""Limits at their value, just over it and far over it. Each refusal names its limit."""

import asyncio
import json
import subprocess

import pytest

from tests.support.daemon import NOTHING_SELECTED, A, attachment, events_in, refusal
from tests.support.sessions import jsonl, said, session, upload
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import check
from turnlog.services.imports import keeping
from turnlog.storage.home import Home
from turnlog.storage.transcripts.pi import LEVELS_AROUND_ARGUMENTS
from turnlog.wire import limits
from turnlog.wire.limits import MIB

TOO_LARGE, INVALID = (413, "too_large"), (400, "invalid_request")
CHAT = {"message": "hi", "expectedSelection": NOTHING_SELECTED}


def named(path, field, **others):
    return lambda api, size: api.post(path, json={field: "x" * size, **others})


def attached(files):
    return lambda api, size: api.post(f"{A}/chat", json=CHAT | {"attachments": files(size)})


def chunked(path, body):
    async def chunks(size):
        yield body
        for sent in range(len(body), size, MIB):
            yield b" " * min(MIB, size - sent)

    return lambda api, size: api.post(path, content=chunks(size))


NEW = {"requestId": "00000000-0000-4000-8000-000000000000", "expectedSelection": NOTHING_SELECTED}
# The limit, a request of a given size, and the refusal with its words.
LIMITS = {
    "page": (limits.PAGE_MAX, lambda api, size: api.get(f"/api/teams?limit={size}"), INVALID, "100"),
    "event page": (limits.EVENT_PAGE_MAX, lambda api, size: api.get(f"/api/events?limit={size}"), INVALID, "1000"),
    "query": (limits.QUERY_CHARACTERS, lambda api, size: api.get(f"/api/search?q={'x' * size}"), INVALID, "1000"),
    "title": (limits.TITLE_CHARACTERS, named(f"{A}/conversations", "title", **NEW), INVALID, "200"),
    "Agent's name": (limits.NAME_CHARACTERS, named("/api/agents", "name", teamId="home"), INVALID, "64"),
    "token's label": (limits.NAME_CHARACTERS, named("/api/tokens", "label"), INVALID, "64"),
    "message": (
        limits.MESSAGE_BYTES,
        named(f"{A}/chat", "message", expectedSelection=NOTHING_SELECTED),
        TOO_LARGE,
        "1 MiB",
    ),
    "file name": (limits.FILE_NAME_BYTES, attached(lambda size: [attachment("x" * size, b"")]), INVALID, "240"),
    "attachments": (limits.ATTACHMENT_COUNT, attached(lambda size: [attachment("a", b"")] * size), TOO_LARGE, "16"),
    "body": (limits.BODY_BYTES, chunked("/api/teams", b'{"id": "x"}'), TOO_LARGE, "1 MiB"),
    "run's body": (limits.MESSAGE_BODY_BYTES, chunked(f"{A}/runs", b'{"message": "x"}'), TOO_LARGE, "6.1 MiB"),
}


@pytest.mark.parametrize("name", LIMITS)
async def test_a_limit_holds_exactly_and_is_named(api, name):
    most, send, refused, words = LIMITS[name]
    for size in (10 * most, most + 1):
        reply = await send(api, size)
        assert refusal(reply) == refused and words in reply.json()["error"], reply.text
    assert (await send(api, most)).is_success


async def test_chat_says_to_start_anew_before_a_transcript_is_full(api, monkeypatch):
    monkeypatch.setattr(keeping, "TRANSCRIPT_FULL_BYTES", 2 * limits.TRANSCRIPT_FULL_BYTES)  # or the import would split
    reply = await upload(api, jsonl(session([said("user", "-" * MIB)] * (limits.TRANSCRIPT_FULL_BYTES // MIB))))
    refused = await api.post(f"{A}/runs", json={"message": "hi", "conversationId": reply.json()["conversation"]["id"]})
    assert refusal(refused) == TOO_LARGE and "new conversation" in refused.text


async def test_no_body_is_too_deep_to_refuse(api):
    deep = b"[" * 100_000 + b"]" * 100_000
    for body in (deep, b'{"message": %b}' % deep, b'{"message": "hi", "other": %b}' % deep, b'{"a":' * 100_000):
        assert refusal(await api.post(f"{A}/runs", content=body)) == INVALID


@pytest.mark.parametrize("provider", ["openai-chat", "openai", "anthropic"])
async def test_deeply_nested_tool_arguments_are_a_tool_error_and_the_history_stays_usable(model, api, provider):
    await api.ok("PATCH", A, {"model": f"{provider}:scripted"})
    most = limits.NESTING_LEVELS - LEVELS_AROUND_ARGUMENTS
    for levels in (most, most + 1, 960, 5000):
        model.say(calls=[("list_files", '{"a":' * levels + "1" + "}" * levels)])
        frames = await api.chat("go")
        assert frames[-1]["exit"]["kind"] == "completed", (levels, frames[-1])
        assert ("100 levels" in json.dumps(events_in(frames, "tool_error"))) == (levels > most)
    exported = await api.get(f"{A}/conversations/{frames[0]['conversationId']}/export")
    assert (await upload(api, exported.content)).is_success


async def test_a_tool_writes_no_path_that_a_backup_or_a_delete_cannot_follow(api, tmp_path):
    deepest = "a/" * (limits.PATH_BYTES // 2 - 1) + "xx"
    for path in (f"{deepest}x", deepest * 10):
        assert "limit of 1 KiB" in (await api.run(f"/write {path} hi"))["finalText"]
    await api.run(f"/write {deepest} hi")
    assert (api.workspace / deepest).read_text() == "hi"
    await asyncio.to_thread(create, Home(api.home), tmp_path / "backup")
    assert (await asyncio.to_thread(check, tmp_path / "backup")).left_out == []


async def test_folders_that_a_program_nested_too_deeply_stop_neither_a_backup_nor_the_daemon(api, tmp_path):
    subprocess.run(["mkdir", "-p", "a/" * 1500], cwd=api.workspace, check=True)
    try:
        await asyncio.to_thread(create, Home(api.home), tmp_path / "backup")
        (left_out,) = (await asyncio.to_thread(check, tmp_path / "backup")).left_out
        assert "over 1 KiB" in left_out
        await api.ok("DELETE", A)
        await api.ok("DELETE", "/api/teams/home")
        assert list((api.home / "staging").iterdir()) == []
    finally:
        subprocess.run(["rm", "-rf", api.workspace, *(api.home / "staging").iterdir()], check=True)  # pytest could not


async def test_only_a_hundred_inputs_are_held_for_an_agent(api):
    await api.set_posture("user", "assistant", "approval_required")
    replies = await asyncio.gather(
        *(api.post(f"{A}/runs", json={"message": "hi"}) for _ in range(limits.HELD_INPUTS + 1))
    )
    (refused,) = [reply for reply in replies if reply.status_code != 202]
    assert refusal(refused) == (429, "queue_full") and "100 messages" in refused.text


async def test_too_many_values_are_refused_before_they_are_decoded_and_text_does_not_count(api):
    def wide(values):
        return jsonl(session([{"type": "x", "data": [0] * (values - 4)}]))

    assert (await upload(api, wide(limits.JSON_VALUES))).is_success
    for values in (limits.JSON_VALUES + 1, 10 * limits.JSON_VALUES):
        assert "line 2 has over 250,000 values" in (await upload(api, wide(values))).text
    reply = await api.post(f"{A}/chat", json=CHAT | {"attachments": [[]] * limits.JSON_VALUES})
    assert refusal(reply) == TOO_LARGE and "250,000 values" in reply.text
    assert (await api.run('\\",[{' * (limits.JSON_VALUES // 2)))["kind"] == "completed"
