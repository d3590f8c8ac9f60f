"""Work that grows with a transcript is done outside the writer, and what changes meanwhile is not lost."""

import asyncio
import threading

import msgspec
import pytest

from tests.support.daemon import A, eventually, refusal
from tests.support.sessions import jsonl, said, session, upload
from turnlog.services.conversations import forking
from turnlog.storage.transcripts.new_transcript import StagedTranscript
from turnlog.storage.transcripts.transcript import Transcript
from turnlog.wire.conversations import Fork

LIST = f"{A}/conversations"
LONG = jsonl(session([said(role, f"{role} {n} " * 200) for n in range(200) for role in ("user", "assistant")]))


class Pause:
    """Staged transcripts stop here once they are written, until the test lets them go on."""

    def __init__(self):
        self.reached, self.over = threading.Event(), threading.Event()


@pytest.fixture
def pause(api, monkeypatch):
    pause, finish = Pause(), StagedTranscript.finish

    def finish_and_wait(staged):
        finish(staged)
        pause.reached.set()
        pause.over.wait(30)

    monkeypatch.setattr(StagedTranscript, "finish", finish_and_wait)
    yield pause
    pause.over.set()


async def paused_fork(api, pause):
    """The original's id, and the request that is forking it."""
    original = (await api.chat("one"))[0]["conversationId"]
    request = asyncio.create_task(api.post(f"{LIST}/{original}/fork", json=await api.creation()))
    await eventually(pause.reached.is_set)
    return original, request


def staged(api):
    return list((api.home / "staging").iterdir())


async def test_a_fork_has_the_turn_that_its_original_got_during_the_copy(api, pause):
    original, request = await paused_fork(api, pause)
    await api.chat("two")
    pause.over.set()
    assert await api.asked((await request).json()["conversation"]["id"]) == ["one", "two"] == await api.asked(original)
    assert staged(api) == []


async def test_a_fork_that_is_refused_after_its_copy_leaves_no_file(api, pause):
    _, request = await paused_fork(api, pause)
    await api.new()
    assert staged(api)
    pause.over.set()
    assert refusal(await request) == (409, "conversation_conflict")
    assert staged(api) == []


async def test_no_staged_copy_outlives_a_clear(api, pause):
    _, request = await paused_fork(api, pause)
    clearing = asyncio.create_task(api.ok("POST", f"{LIST}/clear", {"confirm": True}))
    assert not (await asyncio.wait([clearing], timeout=0.3))[0]
    pause.over.set()
    await clearing
    assert [*staged(api), *api.home.glob("agents/*/sessions/*")] == []
    await request


@pytest.mark.parametrize("when", ["during the copy", "before the writer takes it", "once the writer has it"])
async def test_a_cancelled_fork_is_whole_or_leaves_nothing(api, pause, monkeypatch, when):
    original, store = (await api.chat("one"))[0]["conversationId"], api.service.store
    agent_id, asked = (await api.read(A))["agent"]["id"], msgspec.convert(await api.creation(), Fork)
    in_writer, hand_over = Pause(), StagedTranscript.hand_over

    def slow_hand_over(*arguments):
        if when == "once the writer has it":
            hand_over(*arguments)
        in_writer.reached.set()
        in_writer.over.wait(30)
        if when == "before the writer takes it":
            hand_over(*arguments)

    monkeypatch.setattr(StagedTranscript, "hand_over", slow_hand_over)
    if when != "during the copy":
        pause.over.set()
    task = asyncio.create_task(forking.fork(store, "owner", agent_id, original, asked))
    await eventually((pause if when == "during the copy" else in_writer).reached.is_set)
    task.cancel()
    await asyncio.wait([task])
    in_writer.over.set()
    await store.write("owner", lambda tx: None)
    listed = [conversation["id"] for conversation in (await api.read(LIST))["conversations"]]
    assert [await api.asked(one) for one in listed] == [["one"]] * (2 if when == "once the writer has it" else 1)
    assert staged(api) == []


async def test_a_fork_leaves_out_what_was_truncated_across_many_spans(api):
    original = (await upload(api, LONG)).json()["conversation"]["id"]
    await api.ok("POST", f"{LIST}/{original}/select", {"expectedSelection": await api.selection()})
    await api.ok("POST", f"{A}/chat/truncate", {"expectedSelection": await api.selection(), "keepCount": 250})
    await api.chat("on")
    fork = (await api.ok("POST", f"{LIST}/{original}/fork", await api.creation()))["conversation"]["id"]
    assert await api.messages(fork) == await api.messages(original)
    assert b"user 125 " not in api.transcript_file(fork).read_bytes()


async def test_the_writer_reads_no_span_of_a_long_transcript(api, scripted, monkeypatch):
    threads, read = set(), Transcript.read
    monkeypatch.setattr(Transcript, "read", lambda *given: threads.add(threading.current_thread().name) or read(*given))
    long = (await upload(api, LONG)).json()["conversation"]["id"]
    for path, fields in [
        (f"{LIST}/{long}/select", {}),
        (f"{A}/chat/truncate", {"keepCount": 300}),
        (f"{A}/chat", {"message": "more"}),
        (f"{A}/chat/compact", {}),
        (f"{LIST}/{long}/fork", await api.creation()),
    ]:
        api.transcript_file(long).touch()  # so that it has to be hashed again
        answer = await api.post(path, json=fields | {"expectedSelection": await api.selection()})
        assert answer.is_success, answer.text
    assert threads and "turnlog-writer" not in threads


async def test_a_long_transcript_that_was_altered_is_refused_until_it_is_put_back(api):
    long = (await upload(api, LONG)).json()["conversation"]["id"]
    file, select = api.transcript_file(long), {"expectedSelection": await api.selection()}
    whole = file.read_bytes()
    file.write_bytes(whole.replace(b"user 7 ", b"user 8 "))
    for path, body in [
        (f"{LIST}/{long}/select", select),
        (f"{LIST}/{long}/fork", await api.creation()),
        (f"{A}/runs", {"message": "more", "conversationId": long}),
    ]:
        assert await api.refused("POST", path, body) == (409, "conversation_unavailable")
    file.write_bytes(whole)
    await api.ok("POST", f"{LIST}/{long}/select", select)
