"""Every acknowledged write is there, and no refused one is."""

import asyncio
import itertools
import sqlite3
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, closing, suppress
from uuid import uuid4

import httpx
import msgspec
import pytest

from tests.support.daemon import NOTHING_SELECTED, A, eventually, in_process, refusal
from turnlog.services.conversations import conversations
from turnlog.storage import disk, file_steps, texts, writer
from turnlog.wire.conversations import NewConversation
from turnlog.wire.errors import OutcomeUnknown, StorageUnavailable

HOLD_LOCK = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN IMMEDIATE'); print(); input()"


def transcripts(home):
    return {path.stem for path in home.glob("agents/*/sessions/*")}


def create(store, agent):
    """Hand a creation straight to the writer, so that its place in a batch is certain."""
    new = msgspec.convert({"requestId": str(uuid4()), "expectedSelection": NOTHING_SELECTED}, NewConversation)
    return store.write("owner", conversations.new, agent.rpartition("/")[2], new)


@asynccontextmanager
async def one_batch(store):
    """Keep the writer busy, so that it takes all that is submitted meanwhile together."""
    entered, leave = threading.Event(), threading.Event()
    busy = store.write("owner", lambda tx: (entered.set(), leave.wait(30)))
    await eventually(entered.is_set)
    try:
        yield
    finally:
        leave.set()
        await busy


async def limit_pages(store, pages):
    """A limit below the file's size means its size."""
    await store.write("owner", lambda tx: tx.db.execute(f"PRAGMA max_page_count = {pages}").fetchall())


async def test_a_kill_under_load_keeps_what_was_acknowledged_and_nothing_that_was_refused(process, home):
    created, refused, said, delivered = [], [], [], []

    async def load(api, agent):
        with suppress(httpx.TransportError):
            for number in itertools.count():
                conversation = await api.new(agent)
                created.append((agent, conversation))
                stale = {"requestId": str(uuid4()), "expectedSelection": NOTHING_SELECTED}
                assert await api.refused("POST", f"{agent}/conversations", stale) == (409, "conversation_conflict")
                refused.append((agent, stale["requestId"]))
                accepted = await api.run(f"note {number}", agent, conversationId=conversation, wait=False)
                said.append((agent, conversation, f"note {number}"))
                await api.ended(accepted["runId"])
                delivered.append((await api.deliver(conversation, conversation.encode(), agent), conversation))

    async with process.start().api() as api:
        agents = [await api.add_agent(f"agent-{number}") for number in range(8)]
        loads = asyncio.gather(*(load(api, agent) for agent in agents))
        await eventually(lambda: len(delivered) >= 24 or loads.done())
        process.kill()
        await loads

    assert len(delivered) >= 24
    async with in_process(home) as api:
        for agent, conversation in created:
            await api.messages(conversation, agent)
        for agent, conversation in refused:
            assert await api.refused("GET", f"{agent}/conversations/{conversation}") == (404, "not_found")
        for agent, conversation, text in said:
            assert await api.asked(conversation, agent) == [text]
        for result, text in delivered:
            assert (await api.get(f"/api/results/{result}/download")).text == text
        assert len(transcripts(home)) == len(await api.events(type="conversation.created"))
        assert len(await api.events(type="run.started")) == len(await api.events(type="run.settled"))
        assert not list((home / "staging").iterdir())
    with closing(sqlite3.connect(home / "turnlog.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def test_a_full_disk_that_undoes_a_whole_batch_acknowledges_none_of_it(api, home):
    store, kept = api.service.store, await api.new()
    first, last = await api.add_agent("first"), await api.add_agent("last")
    before, seen = await api.events(), {}

    def overflow(tx):
        seen["conversations"] = tx.db.execute("SELECT COUNT(*) FROM conversations").fetchone()[0]
        tx.db.execute("PRAGMA max_page_count = 1").fetchall()
        try:
            texts.put(tx.db, bytes(1_000_000))
        finally:
            seen["in_transaction"] = tx.db.in_transaction

    async with one_batch(store):
        batch = [create(store, first), store.write("owner", overflow), create(store, last)]
    answers = await asyncio.gather(*batch, return_exceptions=True)

    assert seen == {"conversations": 2, "in_transaction": False}
    assert [type(answer) for answer in answers] == [StorageUnavailable] * 3
    assert await api.events() == before
    assert transcripts(home) == {kept}
    assert not list((home / "staging").iterdir())
    await limit_pages(store, 1_000_000)
    await api.new(first)


async def test_clients_that_fill_the_disk_are_told_the_truth(home):
    async def fill(api, agent):
        made = []
        while (reply := await api.post(f"{agent}/conversations", json=await api.creation(agent))).is_success:
            made.append(reply.json()["conversation"]["id"])
        assert refusal(reply) == (503, "storage_unavailable")
        return made

    async with in_process(home) as api:
        agents = [await api.add_agent(f"agent-{number}") for number in range(6)]
        await limit_pages(api.service.store, api.service.store.db.execute("PRAGMA page_count").fetchone()[0] + 12)
        made = await asyncio.gather(*(fill(api, agent) for agent in agents))

    assert any(made)
    async with in_process(home) as api:
        for agent, ids in zip(agents, made, strict=True):
            listed = await api.read(f"{agent}/conversations", limit=100)
            assert [conversation["id"] for conversation in listed["conversations"]] == ids[::-1]
    assert transcripts(home) == set(itertools.chain(*made))


async def test_a_command_that_fails_halfway_leaves_nothing_and_spares_its_batch(api, home):
    store = api.service.store
    first, middle, last = [await api.add_agent(name) for name in ("first", "middle", "last")]

    def halfway(tx):
        conversations.begin(tx, middle.rpartition("/")[2], str(uuid4()))
        raise LookupError

    async with one_batch(store):
        batch = [create(store, first), store.write("owner", halfway), create(store, last)]
    one, failed, other = await asyncio.gather(*batch, return_exceptions=True)

    assert isinstance(failed, LookupError)
    assert transcripts(home) == {one.conversation.id, other.conversation.id}
    assert len(await api.events(type="conversation.created")) == 2
    assert not list((home / "staging").iterdir())


class FailingCommits:
    def __init__(self, db, code):
        self._db, self._code = db, code

    def __getattr__(self, name):
        return getattr(self._db, name)

    def commit(self):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorcode = self._code
        raise error


@pytest.mark.parametrize("code", [sqlite3.SQLITE_IOERR_FSYNC, sqlite3.SQLITE_IOERR_SHMSIZE])
async def test_while_a_commit_is_in_doubt_its_files_stay_and_no_command_runs(api, monkeypatch, code):
    store, ran = api.service.store, []
    agent = await api.add_agent("doubtful")
    with monkeypatch.context() as patch:
        patch.setattr(store._writer, "_db", FailingCommits(store._writer._db, code))
        with pytest.raises(OutcomeUnknown):
            await create(store, agent)
        with pytest.raises(OutcomeUnknown):
            await store.write("owner", ran.append)
        assert not ran
        assert len(list(store.home.staging.iterdir())) == 1
    await create(store, agent)
    assert not list(store.home.staging.iterdir())


async def test_a_staging_folder_that_takes_no_files_refuses_only_the_writes_that_need_it(api, home):
    store, agent = api.service.store, await api.add_agent("other")
    (home / "staging").rmdir()
    (home / "staging").touch()

    async with one_batch(store):
        batch = [create(store, agent), store.write("owner", lambda tx: "done")]
    refused, done = await asyncio.gather(*batch, return_exceptions=True)

    assert (type(refused), done) == (StorageUnavailable, "done")


async def test_a_crash_between_commit_and_move_is_finished_by_the_next_start(home, monkeypatch):
    with monkeypatch.context() as patch:
        async with in_process(home) as api:
            patch.setattr(file_steps, "carry_out", lambda db, home: [])
            patch.setattr(file_steps, "move_ahead", lambda moves: True)
            conversation = await api.new()
            assert await api.messages(conversation) == []
    assert transcripts(home) == set()
    (home / "staging" / "never-committed").write_text("{}\n")

    async with in_process(home) as api:
        assert transcripts(home) == {conversation}
        assert not list((home / "staging").iterdir())
        await api.chat("hello")
        assert await api.asked(conversation) == ["hello"]


async def test_a_move_stays_noted_until_its_folder_is_synced_and_few_wait_for_that(api, monkeypatch):
    await api.new()
    await api.new()
    synced, sync, db = [], disk.sync, api.service.store.db
    monkeypatch.setattr(disk, "sync", lambda path: (sync(path), synced.append(path.name)))
    monkeypatch.setattr(writer, "UNSYNCED_MOVES", 4)
    for _ in range(12):
        before = file_steps.put_off(db)
        was_synced = "sessions" in synced
        synced.clear()
        assert await api.new() in transcripts(api.home)
        assert before <= file_steps.put_off(db) or was_synced
        assert file_steps.count(db) <= 5


async def test_while_another_process_holds_the_lock_reads_work_and_writes_wait_or_can_be_retried(api, monkeypatch):
    conversation = await api.new()
    await api.chat("hello")
    creation, command = await api.creation(), [sys.executable, "-c", HOLD_LOCK, api.home / "turnlog.db"]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        monkeypatch.setattr(writer, "LOCK_WAIT_SECONDS", 0.2)
        reply = await api.post(f"{A}/conversations", json=creation)
        assert refusal(reply) == (503, "storage_unavailable")
        assert reply.headers["Retry-After"]

        monkeypatch.setattr(writer, "LOCK_WAIT_SECONDS", 60)
        retry = asyncio.create_task(api.ok("POST", f"{A}/conversations", creation))
        await asyncio.sleep(0.3)
        assert await api.asked(conversation) == ["hello"]
        assert (await api.read(f"{A}/conversations"))["total"] == 1
        assert not retry.done()
        holder.communicate(b"\n")

    assert (await retry)["selection"] == {"conversationId": creation["requestId"], "revision": 2}
