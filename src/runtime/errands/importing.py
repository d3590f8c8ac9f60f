"""Bringing a session file's conversations up to date.

A file goes in batches, each of them one transaction. The first of a conversation is staged, and the others are appended
under its lease, as recorded turns are. After a crash, the next import goes on from the last batch that committed.
"""

import asyncio
import os
import stat
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary

from msgspec.structs import replace

from ...events.base import Span
from ...projections import conversations
from ...services.imports import keeping, progress
from ...services.imports.progress import Batch, Progress
from ...services.store import Store
from ...storage import disk, file_steps
from ...storage.database import Db
from ...storage.readers.linking import Tree
from ...storage.readers.session_file import SessionFile
from ...storage.transaction import Transaction
from ...storage.transcripts.new_transcript import staged_transcript
from ...wire.conversations import Conversation
from ...wire.errors import InvalidRequest, NothingToImport
from ...wire.imports import stamp_of
from ...wire.limits import KIB
from ..models.pricing import priced
from .appending import under_lease

BATCHES_AT_ONCE = 2  # this bounds memory
BUFFER_BYTES = 128 * KIB  # each read lets go of the GIL, and may wait long for it


@dataclass
class _Turns:
    batches: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(BATCHES_AT_ONCE))
    sessions: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)


_turns: WeakKeyDictionary[Store, _Turns] = WeakKeyDictionary()


async def catch_up(store: Store, actor: str, agent_id: str, path: Path) -> Conversation | None:
    """Import what is new in a file on the daemon's machine. An unchanged file costs one `stat` and one query.

    None means that there is nothing to show: the file has no session yet, or its conversation was purged.
    It raises `OSError` if the file cannot be read, `InvalidRequest` if it is damaged or in no known format, and
    `AgentBusy` if its conversation stays taken. Calls may overlap, also for one file.
    """
    if not stat.S_ISREG((status := os.stat(path)).st_mode):
        raise InvalidRequest(f"{path} is not a regular file.")
    if known := store.read(keeping.unchanged, agent_id, [stamp := stamp_of(path, status)]):
        return known[stamp]
    with open(path, "rb", BUFFER_BYTES) as file, suppress(NothingToImport):
        name = os.fsencode(path).decode(errors="replace")
        return await _import(store, actor, agent_id, SessionFile(file, name), stamp, again=False)
    return None


async def upload(
    store: Store, actor: str, agent_id: str, name: str, body: AsyncIterator[bytes], stamp: str | None, again: bool
) -> Conversation:
    """Like `catch_up`, for a file that is sent. The conversation is the one that has the file's end."""
    with _nameless_file(store) as file:
        async for chunk in body:
            file.write(chunk)
        file.flush()
        if not (conversation := await _import(store, actor, agent_id, sent := SessionFile(file, name), stamp, again)):
            is_begun = os.pread(file.fileno(), 1, 0) == b"{"
            raise NothingToImport(f"{name} has no whole line yet.") if is_begun else sent.unknown()
        return conversation


def _nameless_file(store: Store) -> BinaryIO:
    file = open(path := file_steps.staging_path(store.home), "x+b", BUFFER_BYTES, opener=disk.private)  # noqa: SIM115
    path.unlink()
    return file


async def _import(
    store: Store, actor: str, agent_id: str, file: SessionFile, stamp: str | None, again: bool
) -> Conversation | None:
    if not (at := await _import_own(store, actor, agent_id, file, stamp, again)):
        return None
    assert at.conversation_id
    if at.reader.holds_others:
        for places in await asyncio.to_thread(file.others, at.head.kind):
            with _nameless_file(store) as copy, suppress(NothingToImport, InvalidRequest):
                await asyncio.to_thread(file.copy, places, copy)
                await _import_own(store, actor, agent_id, SessionFile(copy, file.name), None, again)
        if stamp:
            await store.write(actor, keeping.note_seen, agent_id, stamp, at.conversation_id)
    return store.read(conversations.get, agent_id, at.conversation_id)


async def _import_own(
    store: Store, actor: str, agent_id: str, file: SessionFile, stamp: str | None, again: bool
) -> Progress | None:
    turns = _turns.get(store) or _turns.setdefault(store, _Turns())
    try:
        async with turns.batches:
            if not (head := await asyncio.to_thread(progress.head_of, file, agent_id)):
                return None
        async with turns.sessions.setdefault(head.session.id, asyncio.Lock()):
            async with turns.batches:
                at = await store.read_in_thread(progress.find, agent_id, file, head, again)
                await _to_its_end(work := _Import(store, actor, at, stamp))  # `at` may hold its first batch already
            while not work.is_done:
                async with turns.batches:
                    await _to_its_end(work)
    except NothingToImport:
        if stamp:
            await store.write(actor, keeping.note_seen, agent_id, stamp, None)
        raise
    return at


async def _to_its_end(work: "_Import") -> None:
    """A batch that has begun may still commit, so a cancelled import keeps its session's lock until it has ended."""
    step = asyncio.create_task(work.step())
    try:
        await asyncio.shield(step)
    except asyncio.CancelledError:
        await asyncio.gather(step, return_exceptions=True)
        raise


@dataclass
class _Import:
    store: Store
    actor: str
    at: Progress
    stamp: str | None
    tree: Tree = field(default_factory=lambda: Tree(0))
    is_done: bool = False

    async def step(self) -> None:
        store, at = self.store, self.at
        batch = await store.read_in_thread(self._next_batch)
        self.is_done = not batch or batch.is_last
        if at.reader.holds_others:
            self.stamp = None  # the file is not done with until they are in too
        if not batch:
            if not at.conversation_id:
                raise NothingToImport(f"{at.file.name} has no messages yet.")
            if self.stamp:
                await store.write(self.actor, keeping.note_seen, at.agent_id, self.stamp, at.conversation_id)
        elif at.conversation_id and store.read(keeping.has_room, at.conversation_id, batch):
            await self._extend(batch)
        else:
            await self._begin(batch, str(uuid4()) if at.conversation_id else at.first_id)

    def _next_batch(self, db: Db) -> Batch | None:
        if batch := progress.next_batch(db, self.at):
            batch.requests = [
                replace(one, charge=priced(one.charge, one.at, "")) if one.charge.cost_nano_usd is None else one
                for one in batch.requests
            ]
        return batch

    async def _begin(self, batch: Batch, conversation_id: str) -> None:
        def adopt(tx: Transaction) -> None:
            keeping.begin(tx, self.at, batch, conversation_id, staged)
            keeping.commit(tx, self.at, batch, conversation_id, staged.spans[1:], self.tree, self.stamp)

        header = keeping.header_line(self.at, batch, conversation_id, self.store.clock())
        with staged_transcript(self.store.home, header) as staged:
            self.tree = await asyncio.to_thread(keeping.stage, staged, batch)
            await self.store.write(self.actor, adopt)
        self.at.conversation_id = conversation_id

    async def _extend(self, batch: Batch) -> None:
        def write(db: Db, conversation_id: str) -> list[Span]:
            return keeping.append(db, self.store.home, self.at.agent_id, conversation_id, self.tree, batch)

        def commit(tx: Transaction, conversation_id: str, written: list[Span]) -> None:
            keeping.commit(tx, self.at, batch, conversation_id, written, self.tree, self.stamp)

        await under_lease(
            self.store, self.actor, self.at.agent_id, lambda tx: keeping.require_kept(tx, self.at), write, commit
        )
