"""Purge and clear. `Store.write_erasure` sees to it that no copy of what they remove stays on disk."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from ...events import selection
from ...events.erasure import ConversationPurged, ConversationsCleared
from ...events.upload import UploadsErased
from ...projections import runs, selections
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...storage.workspaces.workspace import WorkspaceError
from ...wire.conversations import Clear, Cleared, Purged
from ...wire.errors import AgentBusy, ErasureUnfinished, InvalidRequest
from ...wire.removals import Extra
from ..results import results
from ..runs.uploads import Upload
from ..store import Store
from . import extent, forecast, rewriting
from .extent import Extent
from .features import FEATURES
from .forecast import Forecast
from .rewriting import Rewrite

T = TypeVar("T")


async def purge(
    store: Store, actor: str, agent_id: str, conversation_ids: list[str], extras: Sequence[Extra]
) -> Purged:
    async with store.erasing():
        seen = await store.read_in_thread(forecast.of_purge, store.home, agent_id, conversation_ids, extras)
        command = partial(purge_now, agent_id=agent_id, conversation_ids=conversation_ids, result_ids=seen.result_ids)
        await _write_with_uploads(store, actor, agent_id, seen.uploads, command)
    return Purged(gone=seen.removal.goes, stays=seen.removal.stays, left=seen.left)


async def clear(store: Store, actor: str, agent_id: str, asked: Clear) -> Cleared:
    """Erase all that no open work needs. What stays is copied first, so that the writer need not."""
    if not asked.confirm:
        raise InvalidRequest("Clearing erases this Agent's history for good. Send `confirm: true` to do that.")
    extras = forecast.chosen(uploads=asked.uploads, results=asked.results)
    async with store.erasing():
        with ExitStack() as staging:
            seen = await store.read_in_thread(forecast.of_clear, store.home, agent_id, extras)
            rewrites = await store.read_in_thread(_stage, store.home, agent_id, store.clock(), staging)
            command = partial(_clear, agent_id=agent_id, rewrites=rewrites, seen=seen)
            deleted = await _write_with_uploads(store, actor, agent_id, seen.uploads, command)
    return Cleared(deleted, seen.removal.goes, seen.removal.stays, seen.left)


async def _write_with_uploads(
    store: Store, actor: str, agent_id: str, uploads: list[Upload], command: Callable[[Transaction], T]
) -> T:
    """Uploads go once the erasure has committed, so that a refusal leaves them."""
    stamps = await asyncio.to_thread(lambda: tuple(filter(None, (one.workspace.stamp(one.path) for one in uploads))))

    def erase(tx: Transaction) -> T:
        answer = command(tx)
        if stamps:
            tx.emit([UploadsErased(agent_id, stamps)])
        return answer

    try:
        answer = await store.write_erasure(actor, erase)
    except ErasureUnfinished:  # it has committed all the same
        await asyncio.to_thread(_remove, uploads)
        raise
    await asyncio.to_thread(_remove, uploads)
    return answer


def _remove(uploads: list[Upload]) -> None:
    problems = []
    for workspace, path, receipt in uploads:
        try:
            if receipt:
                workspace.remove_upload(path, receipt.byte_length, receipt.sha256)
        except WorkspaceError as error:
            problems.append(str(error))
    if problems:
        raise ErasureUnfinished(f"The history is erased, but remove these uploads by hand. {' '.join(problems)}")


def purge_now(tx: Transaction, agent_id: str, conversation_ids: list[str], result_ids: Sequence[str] = ()) -> None:
    """The writer's part of a purge."""
    _erase(tx, agent_id, extent.of_purge(tx.db, agent_id, conversation_ids), {}, result_ids)


def purge_ended(tx: Transaction, agent_id: str, conversation_id: str) -> None:
    """Purge a conversation whose open work this transaction has ended."""
    _erase(tx, agent_id, Extent({conversation_id: tuple(runs.ids_in(tx.db, agent_id, conversation_id))}, {}), {}, ())


def _stage(db: Db, home: Home, agent_id: str, now: int, staging: ExitStack) -> dict[str, Rewrite]:
    return {
        conversation_id: staging.enter_context(rewriting.staged(db, home, agent_id, conversation_id, kept, now))
        for conversation_id, kept in extent.needed(db, agent_id).items()
    }


def _clear(tx: Transaction, agent_id: str, rewrites: dict[str, Rewrite], seen: Forecast) -> int:
    going = extent.of_clear(tx.db, agent_id)
    for conversation_id, kept in going.kept.items():
        if conversation_id not in rewrites or rewrites[conversation_id].staying != rewriting.started(tx.db, kept):
            raise AgentBusy("The Agent's open work changed just now, so its history was not erased. Try again.")
    _erase(tx, agent_id, going, rewrites, seen.result_ids)
    tx.emit([ConversationsCleared(agent_id, deleted := len(going.run_ids))])
    return deleted


def _erase(
    tx: Transaction, agent_id: str, going: Extent, rewrites: dict[str, Rewrite], result_ids: Sequence[str]
) -> None:
    for feature in FEATURES:
        feature.on_purge(tx, going.purged)
    for result_id in result_ids:
        results.delete(tx, result_id)
    for conversation_id, run_ids in going.runs.items():
        if conversation_id in going.kept:
            rewriting.adopt(tx, agent_id, conversation_id, run_ids, rewrites[conversation_id])
            continue
        if (current := selections.get(tx.db, agent_id)).conversation_id == conversation_id:
            tx.emit(selection.select(agent_id, current, None))
        tx.emit([ConversationPurged(conversation_id, agent_id, run_ids)])
        tx.remove(tx.home.transcript(agent_id, conversation_id))
        tx.remove(tx.home.torn_lines(agent_id, conversation_id))
