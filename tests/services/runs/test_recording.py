import asyncio
import json
import threading

import pytest

import turnlog
from tests.support.daemon import A, in_process
from tests.support.pi import opened_by_pi
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.services.conversations import history
from turnlog.services.lifecycle import extent
from turnlog.services.maintenance.verify import verify
from turnlog.services.runs import recording
from turnlog.storage.home import Home
from turnlog.storage.transcripts.chat_messages import as_entries
from turnlog.wire.errors import CountConflict, NotFound, RunRequestConflict, StorageUnavailable
from turnlog.wire.recordings import ChatMessage

R = f"{A}/recordings"


def call(call_id, arguments):
    return {"id": call_id, "type": "function", "function": {"name": "weather", "arguments": arguments}}


TURN = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Rain in Zürich?"}, {"type": "image_url", "image_url": {}}]},
    {"role": "assistant", "tool_calls": [call("c1", '{"city": "Zürich"}'), call("c2", "{cut")], "item": [0, None]},
    {"role": "tool", "content": "drizzle", "tool_call_id": "c1"},
    {"role": "assistant", "content": "Yes.\u2028", "item": {"b": 10**30, "a": {"line\n": 1.5}}},
]


def said(*texts):
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]


async def texts_of(agent, key, **how):
    return [message.content for message in (await agent.recording(key, **how)).messages]


def files_with(home, text):
    return [file.name for file in home.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


async def test_a_recorded_turn_is_a_run_like_any_other_and_comes_back_as_it_was_sent(api, client):
    agent, usage = client.agent("assistant"), {"inputTokens": 1000, "outputTokens": 100}
    made = await agent.record("k", TURN, title="Weather", model="gpt-4o", usage=usage, request_id="r")
    assert made == await agent.record("k", TURN, title="Weather", model="gpt-4o", usage=usage, request_id="r")
    with pytest.raises(RunRequestConflict):
        await agent.record("other", TURN, request_id="r")
    assert (await api.read(R, key="k"))["messages"] == TURN
    assert (await api.selection())["conversationId"] is None

    shown = await api.read(f"/api/runs/{made.run_id}")
    assert (shown["run"]["origin"], shown["run"]["message"]) == ("recorded", "Rain in Zürich?\n[image_url]")
    assert shown["result"]["usage"]["costUsd"] == pytest.approx(0.0035)
    assert made.conversation.id in json.dumps(await api.read("/api/search", q="Zürich"))

    fork = await agent.fork_conversation(made.conversation.id)
    copied, original = (api.transcript_file(one.conversation.id).read_bytes().splitlines()[1:] for one in (fork, made))
    assert copied == original and fork.conversation.key is None
    assert (await agent.run("And tomorrow?", key="k")).conversation_id == made.conversation.id
    assert (await agent.recording("k", limit=0)).count == 7


async def test_a_key_belongs_to_its_user_and_both_are_erased(api, client, home):
    agent, ann, key = client.agent("assistant"), "ann@example.com", "order-4711@example.com"
    hers = (await agent.record(key, said("hers"), user_id=ann)).conversation
    his = (await agent.run("his", key=key, user_id="bob")).conversation_id
    assert (hers.key, hers.user_id) == (key, ann) and his != hers.id
    assert (await agent.conversations(key=key)).total == 0 and await texts_of(agent, key) == []
    for filters in ({"user_id": ann}, {"user_id": ann, "key": key}):
        assert [one.id for one in (await agent.conversations(**filters)).conversations] == [hers.id]
    with pytest.raises(NotFound):
        await agent.run("mine now", conversation_id=hers.id, user_id="bob")
    assert "example.com" not in json.dumps(await api.events())

    turns = [
        await agent.record(key, said("same"), user_id=who, request_id="example.com") for who in (ann, "bob", None, ann)
    ]
    assert len({turn.run_id for turn in turns}) == 3 and turns[0].run_id == turns[3].run_id
    assert [(await agent.erase_recording(key, user_id=ann)).deleted for _ in range(2)] == [True, False]
    await agent.clear_history()
    assert files_with(home, "example.com") == []
    assert (await agent.record(key, said("anew"), user_id=ann, expected_count=0)).conversation.id != hers.id


async def test_the_count_guards_appends_and_drops_and_reads_only_the_newest_turns(client, monkeypatch):
    agent = client.agent("assistant")
    with pytest.raises(CountConflict):
        await agent.record("k", said("a"), expected_count=1)
    assert (await agent.conversations()).total == 0
    await asyncio.gather(*(agent.record("k", said(f"q{number}", f"a{number}")) for number in range(12)))
    texts = await texts_of(agent, "k")
    assert [text[1:] for text in texts[::2]] == [text[1:] for text in texts[1::2]] and len(set(texts)) == 24

    decoded, backwards = [], history.backwards

    def watched(*arguments):
        for entry, span in backwards(*arguments):
            if threading.current_thread().name.startswith("turnlog-reader"):  # not the indexer
                decoded.append(span)
            yield entry, span

    monkeypatch.setattr(history, "backwards", watched)
    racing = [agent.record("k", said("x", "y"), expected_count=24) for _ in range(3)]
    lost = [one for one in await asyncio.gather(*racing, return_exceptions=True) if isinstance(one, CountConflict)]
    assert [one.details["count"] for one in lost] == [26, 26]
    dropped = await agent.drop_recorded("k", 3)
    assert ([message.content for message in dropped.messages], dropped.count) == ([texts[-1], "x", "y"], 23)
    await agent.record("k", said("z"), expected_count=23)
    assert await texts_of(agent, "k", limit=2) == [texts[-2], "z"]
    assert 0 < len(set(decoded)) <= 4

    assert [len((await agent.drop_recorded("k", 99)).messages) for _ in range(2)] == [24, 0]
    await agent.record("k", said("again"), expected_count=0)
    assert await texts_of(agent, "k") == ["again"]


async def test_a_turn_that_was_synced_and_not_committed_is_gone_after_a_refusal_or_a_crash(home, monkeypatch):
    def full(*_):
        raise StorageUnavailable("The disk is full.")

    async with in_process(home) as api, turnlog.connect() as client:
        agent = client.agent("assistant")
        made = (await agent.record("k", said("kept"))).conversation
        with monkeypatch.context() as patch, pytest.raises(StorageUnavailable):
            patch.setattr(recording, "commit_turn", full)
            await agent.record("k", said("refused"), request_id="r")
        assert await texts_of(agent, "k") == ["kept"]

        store, turn = api.service.store, recording.OutsideTurn(as_entries([ChatMessage("user", "cut off")], "m", 1))
        await store.write("owner", recording.take_lease, made.agent_id, made.id)
        store.read(recording.write_turns, store.home, made.agent_id, made.id, [turn], None)
        assert await texts_of(agent, "k") == ["kept"]
        assert (await api.chat("Other conversations go on."))[-1]["exit"]["kind"] == "completed"
    async with in_process(home), turnlog.connect() as client:
        await client.agent("assistant").record("k", said("again"), request_id="r", expected_count=1)
        assert await texts_of(client.agent("assistant"), "k") == ["kept", "again"]
    assert verify(Home(home)).ok


async def test_a_malformed_recording_is_refused_and_makes_nothing(api):
    deep = json.loads("[" * 100 + "]" * 100)
    for fields in (
        {"messages": []},
        {"messages": [{"role": "tool", "content": "no call"}]},
        {"messages": [{"role": "user", "item": deep}]},
        {"key": ""},
        {"title": "two\nlines"},
        {"model": "free text"},
        {"usage": {"prompt_tokens": 5}},
    ):
        body = {"key": "k", "requestId": "r", "messages": said("a")} | fields
        assert await api.refused("POST", R, body) == (400, "invalid_request"), fields
    assert (await api.read(f"{A}/conversations"))["total"] == 0


async def test_items_and_keys_outlive_a_rewrite_and_a_backup(api, client, home, tmp_path, monkeypatch):
    agent = client.agent("assistant")
    await agent.record("k", said("erased"), user_id="ann")
    kept = await agent.record("k", TURN, user_id="ann", expected_count=1)
    assert (await agent.recording("k", user_id="ann")).count == 6
    monkeypatch.setattr(extent, "needed", lambda *_: {kept.conversation.id: {kept.run_id}})
    await agent.clear_history()
    rewritten = await api.read(R, key="k", userId="ann")
    assert (rewritten["messages"], rewritten["count"]) == (TURN, 5)

    await asyncio.to_thread(create, Home(home), archive := tmp_path / "backup.tar.gz")
    await asyncio.to_thread(restore, archive, Home(restored := tmp_path / "restored"))
    async with in_process(restored) as other:
        assert await other.read(R, key="k", userId="ann") == rewritten


async def test_pi_opens_a_recorded_transcript(api, client):
    made = await client.agent("assistant").record("k", TURN)
    opened = opened_by_pi(api.transcript_file(made.conversation.id))
    assert not opened["rewrote"]
    assert [message["role"] for message in opened["messages"]][-4:] == ["user", "assistant", "toolResult", "assistant"]
