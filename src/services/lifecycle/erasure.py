"""Purge and clear. `Store.erase` runs them, and sees to it that no copy of what they remove stays on disk."""

from contextlib import ExitStack, suppress

from ...events import agent, selection
from ...events.erasure import ConversationPurged, ConversationsCleared
from ...projections import conversations, jobs, runs, selections
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...wire.base import EVERYTHING
from ...wire.conversations import Clear, Cleared
from ...wire.errors import AgentBusy, ConversationInUse, InvalidRequest, NotFound
from ..store import Store
from . import rewriting
from .features import FEATURES
from .rewriting import Rewrite


def purge(tx: Transaction, agent_id: str, conversation_id: str) -> None:
    conversations.get(tx.db, agent_id, conversation_id)
    agent.require_lease_free(runs.workload(tx.db, agent_id))
    if conversation_id in _needed(tx.db, agent_id):
        raise ConversationInUse(
            "A waiting message, a pending approval or a running export still needs this conversation. "
            "Let that finish, or cancel it."
        )
    _purge(tx, agent_id, conversation_id, tuple(runs.ids_in(tx.db, agent_id, conversation_id)))


async def clear(store: Store, actor: str, agent_id: str, asked: Clear) -> Cleared:
    """Erase all that no open work needs. What stays is copied first, so that the writer need not."""
    if not asked.confirm:
        raise InvalidRequest("Clearing erases this Agent's history for good. Send `confirm: true` to do that.")
    async with store.erasing():
        with ExitStack() as staging:
            rewrites = await store.read_in_thread(_stage, store.home, agent_id, store.clock(), staging)
            return await store.write_erasure(actor, lambda tx: _clear(tx, agent_id, rewrites))


def _stage(db: Db, home: Home, agent_id: str, now: int, staging: ExitStack) -> dict[str, Rewrite]:
    agent.require_lease_free(runs.workload(db, agent_id))
    return {
        conversation_id: staging.enter_context(rewriting.staged(db, home, agent_id, conversation_id, kept, now))
        for conversation_id, kept in _needed(db, agent_id).items()
    }


def _clear(tx: Transaction, agent_id: str, rewrites: dict[str, Rewrite]) -> Cleared:
    agent.require_lease_free(runs.workload(tx.db, agent_id))
    needed, deleted = _needed(tx.db, agent_id), 0
    for conversation_id, kept in needed.items():
        if conversation_id not in rewrites or rewrites[conversation_id].staying != rewriting.started(tx.db, kept):
            raise AgentBusy("The Agent's open work changed just now, so nothing was erased. Try again.")
    for conversation in conversations.page(tx.db, agent_id, EVERYTHING):
        kept = needed.get(conversation.id, set())
        erased = tuple(run_id for run_id in runs.ids_in(tx.db, agent_id, conversation.id) if run_id not in kept)
        deleted += len(erased)
        if conversation.id in needed:
            rewriting.adopt(tx, agent_id, conversation.id, erased, rewrites[conversation.id])
        else:
            _purge(tx, agent_id, conversation.id, erased)
    tx.emit([ConversationsCleared(agent_id, deleted)])
    return Cleared(deleted)


def _needed(db: Db, agent_id: str) -> dict[str, set[str]]:
    """The conversations that open work needs, each with the runs that it needs there."""
    needed: dict[str, set[str]] = {}
    for feature in FEATURES:
        for conversation_id, run_id in feature.needs(db, agent_id):
            needed.setdefault(conversation_id, set()).update(_with_its_asker(db, run_id) if run_id else ())
    return needed


def _with_its_asker(db: Db, run_id: str) -> set[str]:
    """An export's follow-up answers the run that asked for the export, so it needs that one too."""
    with suppress(NotFound):
        return {run_id, jobs.asker(db, runs.get(db, run_id)).id}
    return set()


def _purge(tx: Transaction, agent_id: str, conversation_id: str, run_ids: tuple[str, ...]) -> None:
    if (current := selections.get(tx.db, agent_id)).conversation_id == conversation_id:
        tx.emit(selection.select(agent_id, current, None))
    tx.emit([ConversationPurged(conversation_id, agent_id, run_ids)])
    tx.remove(tx.home.transcript(agent_id, conversation_id))
    tx.remove(tx.home.torn_lines(agent_id, conversation_id))
