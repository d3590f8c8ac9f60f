"""The one way in for entries from outside: take the conversation's lease, append and sync in a thread, then commit.

Lines that were synced and never committed are set aside when the lease is given back, which after a crash recovery
does. So what is appended is there whole, or not at all.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from ...events.base import Span
from ...events.lease import LeaseReleased
from ...events.run import RunSettled
from ...projections import conversations
from ...services.runs import leasing, recording
from ...services.runs.recording import OutsideTurn
from ...services.store import Store
from ...services.usage import spending
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.conversations import Conversation
from ...wire.errors import AgentBusy, Stopping, Superseded
from ...wire.limits import RECORDING_WAIT_SECONDS
from ..detached import detached, spawn
from .leasing import RELEASE_WAIT_SECONDS

T = TypeVar("T")
W = TypeVar("W")

# Names the conversation, in the transaction that takes its lease. It may make it, and it may refuse.
Find = Callable[[Transaction], str]


class Appended(NamedTuple):
    conversation: Conversation
    run_ids: list[str]


async def append(
    store: Store, actor: str, agent_id: str, find: Find, turns: Sequence[OutsideTurn], expected_count: int | None = None
) -> Appended:
    """Add turns as runs of the origin `recorded`. They commit together, so give a long history in parts."""

    def write(db: Db, conversation_id: str) -> list[Span]:
        return recording.write_turns(db, store.home, agent_id, conversation_id, turns, expected_count)

    def commit(tx: Transaction, conversation_id: str, spans: list[Span]) -> Appended:
        written = zip(turns, spans, strict=True)
        run_ids = [recording.commit_turn(tx, agent_id, conversation_id, turn, span) for turn, span in written]
        spending.announce_if_spent(tx, agent_id)
        return Appended(conversations.get(tx.db, agent_id, conversation_id), run_ids)

    return await under_lease(store, actor, agent_id, find, write, commit)


async def under_lease(
    store: Store,
    actor: str,
    agent_id: str,
    find: Find,
    write: Callable[[Db, str], W],
    commit: Callable[[Transaction, str, W], T],
) -> T:
    """It goes on whatever becomes of the caller, since a thread that writes cannot be stopped."""

    def finish(tx: Transaction, conversation_id: str, written: W) -> T:
        answer = commit(tx, conversation_id, written)
        tx.emit([LeaseReleased(agent_id, conversation_id)])
        return answer

    async def steps() -> T:
        conversation_id = await _take_when_free(store, actor, agent_id, find)
        try:
            written = await store.read_in_thread(write, conversation_id)
            return await store.write(actor, finish, conversation_id, written)
        except Exception:
            await asyncio.wait([spawn(_undo(store, actor, agent_id, conversation_id))], timeout=RELEASE_WAIT_SECONDS)
            raise

    return await detached(steps())


async def _take_when_free(store: Store, actor: str, agent_id: str, find: Find) -> str:
    def take(tx: Transaction) -> str:
        recording.take_lease(tx, agent_id, conversation_id := find(tx))
        return conversation_id

    deadline = asyncio.get_running_loop().time() + RECORDING_WAIT_SECONDS
    while True:
        with store.watching((LeaseReleased, RunSettled)) as freed:
            try:
                return await store.write(actor, take)
            except AgentBusy as busy:
                try:
                    async with asyncio.timeout_at(deadline):
                        await freed.wait()
                except TimeoutError:
                    raise busy from None


async def _undo(store: Store, actor: str, agent_id: str, conversation_id: str) -> None:
    with suppress(Stopping, Superseded):  # the next start does it
        await store.write_patiently(actor, leasing.release, agent_id, conversation_id)
