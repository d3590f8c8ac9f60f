"""The index under erasure, faults and rebuilds."""

import asyncio
import errno
import json
import os
import random
import resource
import threading

import pytest

from tests.support.daemon import A, eventually, in_process
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.services.search import indexing
from turnlog.storage.home import Home
from turnlog.storage.search import pieces, ranking, shards
from turnlog.storage.transcripts import new_transcript


async def imported(api, *texts, **fields):
    entries = [{"type": "message", "message": {"role": "user", "content": text, **fields}} for text in texts]
    file = "\n".join(map(json.dumps, [{"type": "session"}, *entries]))
    return (await api.post(f"{A}/conversations/import", content=file)).json()["conversation"]["id"]


async def searched(api, words, **params):
    """The answer, once the index is up to date."""

    async def current():
        reply = await api.read("/api/search", q=words, **params)
        return not reply["behind"] and reply

    return await eventually(current, 30)


def holding(home, word):
    return [path.name for path in home.glob("*.db*") if word.encode() in path.read_bytes()]


@pytest.fixture
def unreadable(monkeypatch):
    """The transcripts of the conversations in this set meet a process that has no file descriptor left."""
    ids, real = set(), os.open

    def refusing(path, *args, **kwargs):
        if any(str(path).endswith(f"{one}.jsonl") for one in ids) and "indexer" in threading.current_thread().name:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return real(path, *args, **kwargs)

    monkeypatch.setattr(os, "open", refusing)
    return ids


async def test_rare_repeated_and_short_rank_first_wherever_the_shards_end(api, monkeypatch):
    best_first = ["rare rare common", "rare common common", "rare common and other words too"]
    monkeypatch.setattr(shards, "SMALL_SHARD_BYTES", 700)
    monkeypatch.setattr(shards, "BATCH_BYTES", 300)
    await imported(api, best_first[2], *["common filler"] * 9, best_first[0], *["common"] * 7, best_first[1])
    pages = [("common rare", {}), ("common", {"limit": 5, "offset": 6}), ("filler", {"agentId": "assistant"})]
    in_many = [await searched(api, words, **params) for words, params in pages]
    assert [hit["snippet"] for hit in in_many[0]["hits"]] == best_first
    assert [(page["total"], len(page["hits"])) for page in in_many] == [(3, 3), (19, 5), (9, 9)]
    monkeypatch.setattr(shards, "SMALL_SHARD_BYTES", 10**6)
    await asyncio.to_thread(rebuild, Home(api.home))
    assert [await searched(api, words, **params) for words, params in pages] == in_many


async def test_pages_give_every_match_once_and_the_newest_are_ranked_first(api, monkeypatch):
    monkeypatch.setattr(ranking, "RANKED_TOGETHER", 4)
    monkeypatch.setattr(shards, "SMALL_SHARD_BYTES", 700)
    for day in random.Random(1).sample(range(1, 11), 10):
        await imported(api, "needle" + " filler" * day, timestamp=day * 86_400_000)
    pages = [await searched(api, "needle", limit=3, offset=offset) for offset in range(0, 15, 3)]
    assert [hit["at"] // 86_400_000 for page in pages for hit in page["hits"]] == [7, 8, 9, 10, 3, 4, 5, 6, 1, 2]
    assert {page["total"] for page in pages} == {10}


async def test_every_word_and_phrase_of_a_message_is_found_wherever_its_pieces_end(api, monkeypatch):
    for name, size in (("PIECE_CHARACTERS", 150), ("OVERLAP_CHARACTERS", 40), ("_SLICE_BYTES", 17)):
        monkeypatch.setattr(pieces, name, size)
    await imported(api, "".join(f'first{n}\n"é🎉\\ last{n}\0' for n in range(30)))
    for n in range(30):
        assert (await searched(api, f'"first{n} e 🎉 last{n}"'))["total"], n


@pytest.mark.parametrize("short_bytes", [0, 10**6])
async def test_erased_words_leave_no_copy_in_any_shard_and_the_others_stay(api, monkeypatch, short_bytes):
    monkeypatch.setattr(shards, "SHORT_CONVERSATION_BYTES", short_bytes)
    monkeypatch.setattr(shards, "SMALL_SHARD_BYTES", 40_000)
    chance, made = random.Random(1), {}
    for word in (f"qz{chance.getrandbits(64):x}" for _ in range(12)):
        made[word] = await imported(api, *(f"{word}{n} " * chance.randint(1, 30) + "shared" for n in range(20)))
        await searched(api, "shared")
    for left, word in reversed(list(enumerate(chance.sample(list(made), len(made))))):
        assert holding(api.home, word[4:])
        await api.ok("DELETE", f"{A}/conversations/{made[word]}")
        assert holding(api.home, word[4:]) == []  # FTS5 stores a term without what it shares with the one before
        assert (await searched(api, "shared"))["total"] == 20 * left


async def test_an_erasure_during_indexing_empties_the_wal_at_once(api, monkeypatch):
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "xylophone"}))["note"]
    reading, go, real = threading.Event(), threading.Event(), indexing.pieces.of

    def slowly(entry):
        if "indexer" in threading.current_thread().name:
            reading.set()
            go.wait(30)
        return real(entry)

    monkeypatch.setattr(indexing.pieces, "of", slowly)
    try:
        await imported(api, "marimba")
        await eventually(reading.is_set)
        await api.ok("DELETE", f"{A}/notes/{note['id']}")
        assert holding(api.home, "xylophone") == []
    finally:
        go.set()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
async def test_a_purge_succeeds_when_the_index_cannot_be_written(process):
    async with process.start().api() as api:
        await imported(api, *(f"filler{n} " * 100 for n in range(1500)))
        erased = (await api.run("xylophone"))["conversationId"]
        assert (await searched(api, "xylophone"))["total"] == 1
        assert sum(file.stat().st_size for file in api.home.glob("search.db*")) > 2_000_000
        resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, (2_000_000, resource.RLIM_INFINITY))
        await api.ok("DELETE", f"{A}/conversations/{erased}")
        assert holding(api.home, "xylophone") == []
        assert (await api.read("/api/search", q="filler7"))["behind"]
        resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert [(await searched(api, word))["total"] for word in ("xylophone", "filler7")] == [0, 1]


async def test_a_purge_says_so_when_the_index_can_be_neither_written_nor_removed(api, monkeypatch):
    erased = (await api.run("xylophone"))["conversationId"]
    await searched(api, "xylophone")

    def read_only(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    with monkeypatch.context() as broken:
        broken.setattr(indexing.IndexFile, "turn", read_only)
        broken.setattr(indexing.IndexFile, "discard", read_only)
        reply = await api.delete(f"{A}/conversations/{erased}")
        assert reply.status_code == 503 and "erasure_unfinished" in reply.text and "search.db" in reply.text
        assert holding(api.home, "xylophone")
    await eventually(lambda: not holding(api.home, "xylophone"), 30)


async def test_an_erasure_does_not_wait_until_a_long_conversation_is_indexed(api, monkeypatch):
    erased = (await api.run("xylophone"))["conversationId"]
    await searched(api, "xylophone")
    added, purged, real = [], threading.Event(), shards.add

    def slowly(db, *documents):
        added.append(documents)
        purged.wait(0.06)
        real(db, *documents)

    monkeypatch.setattr(new_transcript, "SPAN_BYTES", 1)
    monkeypatch.setattr(shards, "BATCH_BYTES", 1)
    monkeypatch.setattr(shards, "add", slowly)
    await imported(api, *(f"needle {n}" for n in range(200)))
    await eventually(lambda: len(added) > 2)
    await api.ok("DELETE", f"{A}/conversations/{erased}")
    assert len(added) < 200 and holding(api.home, "xylophone") == []
    purged.set()
    assert (await searched(api, "needle"))["total"] == 200


async def test_a_transcript_that_was_away_during_a_rebuild_is_found_after_the_next_start(home, tmp_path):
    async with in_process(home) as api:
        file = api.transcript_file((await api.run("needle"))["conversationId"])
    file.rename(tmp_path / "away")
    await asyncio.to_thread(rebuild, Home(home))
    async with in_process(home) as api:
        assert (await searched(api, "needle"))["total"] == 0
    (tmp_path / "away").rename(file)
    async with in_process(home) as api:
        assert (await searched(api, "needle"))["total"] == 1


async def test_a_passing_fault_is_tried_again_and_meanwhile_search_says_that_it_is_behind(api, cli, unreadable):
    unreadable.add(conversation := await api.new())
    await api.chat("needle one")
    await api.run("needle two")
    reply = await api.read("/api/search", q="needle")
    assert reply["behind"] and conversation not in [hit["conversationId"] for hit in reply["hits"]]
    assert "index is behind" in (await cli("search", "needle")).err
    assert "index is behind" in (await api.get("/agents/assistant/conversations?q=needle")).text
    assert (await api.read("/api/search", q="needle"))["total"] == 1
    unreadable.clear()
    assert (await searched(api, "needle"))["total"] == 2
    assert "index is behind" not in (await api.get("/agents/assistant/conversations?q=needle")).text


async def test_a_daemon_erases_from_the_index_that_a_rebuild_made_and_finishes_one_cut_short(api, monkeypatch):
    erased, *_ = [(await api.run(text))["conversationId"] for text in ("xylophone", "needle", "needle")]
    await searched(api, "needle")
    await asyncio.to_thread(rebuild, Home(api.home))
    assert holding(api.home, "xylophone")
    await api.ok("DELETE", f"{A}/conversations/{erased}")
    assert holding(api.home, "xylophone") == []
    await searched(api, "needle")

    def cut_short(what, *_):
        if what == "Indexing":
            raise InterruptedError

    monkeypatch.setattr(indexing, "STEP_SECONDS", 0)
    with pytest.raises(indexing.StorageUnavailable):
        await asyncio.to_thread(rebuild, Home(api.home), cut_short)
    assert (await searched(api, "needle"))["total"] == 2


async def test_the_index_of_another_log_is_made_again(home, tmp_path):
    async with in_process(tmp_path / "other") as api:
        await api.run("xylophone")
        await searched(api, "xylophone")
    async with in_process(home) as api:
        await api.run("needle")
        await api.run("needle")
    (tmp_path / "other/search.db").replace(home / "search.db")
    async with in_process(home) as api:
        assert [(await searched(api, word))["total"] for word in ("xylophone", "needle")] == [0, 2]
