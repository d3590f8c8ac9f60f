"""Purge and clear. `Store.erase` runs them, and sees to it that no copy of what they remove stays on disk."""

from collections import defaultdict
from contextlib import suppress

from msgspec.structs import replace

from ...events import agent, selection
from ...events.erasure import ConversationPurged, ConversationRewritten, ConversationsCleared, Kept
from ...events.run import RunState
from ...projections import approvals, conversations, jobs, runs, selections, sends, spans, teams, telegram
from ...storage import pi
from ...storage.database import Db
from ...storage.new_transcript import NewTranscript
from ...storage.transaction import Transaction
from ...wire.base import EVERYTHING
from ...wire.conversations import Clear, Cleared
from ...wire.errors import ConversationInUse, ConversationUnavailable, InvalidRequest, NotFound
from ...wire.lines import json_line
from ..conversations import history


def purge(tx: Transaction, agent_id: str, conversation_id: str) -> None:
    conversations.get(tx.db, agent_id, conversation_id)
    agent.require_lease_free(runs.workload(tx.db, agent_id))
    if conversation_id in _needed(tx.db, agent_id):
        raise ConversationInUse(
            "A waiting message, a pending approval or a running export still needs this conversation. "
            "Let that finish, or cancel it."
        )
    _purge(tx, agent_id, conversation_id, runs.ids_by_conversation(tx.db, agent_id).get(conversation_id, []))


def clear(tx: Transaction, agent_id: str, asked: Clear) -> Cleared:
    if not asked.confirm:
        raise InvalidRequest("Clearing erases this Agent's history for good. Send `confirm: true` to do that.")
    agent.require_lease_free(runs.workload(tx.db, agent_id))
    needed, run_ids, deleted = _needed(tx.db, agent_id), runs.ids_by_conversation(tx.db, agent_id), 0
    for conversation in conversations.page(tx.db, agent_id, EVERYTHING):
        kept = needed.get(conversation.id, set())
        erased = [run_id for run_id in run_ids.get(conversation.id, ()) if run_id not in kept]
        deleted += len(erased)
        if conversation.id in needed:
            _rewrite(tx, agent_id, conversation.id, erased, [runs.get(tx.db, run_id) for run_id in kept])
        else:
            _purge(tx, agent_id, conversation.id, erased)
    tx.emit([ConversationsCleared(agent_id, deleted)])
    return Cleared(deleted)


def _needed(db: Db, agent_id: str) -> dict[str, set[str]]:
    """The conversations that open work needs, each with the runs that it needs there."""
    holds = [*approvals.in_status(db, "pending"), *approvals.in_status(db, "delivering")]
    run_ids = [run.id for run in runs.open_of(db, agent_id)]
    run_ids += [hold.run_id for hold in holds if hold.agent_id == agent_id]
    run_ids += [job.run_id for job in jobs.running(db, agent_id)]
    run_ids += [send.run_id for send in sends.all_open(db) if send.agent_id == agent_id and send.run_id]
    needed: dict[str, set[str]] = defaultdict(set)
    for run_id in run_ids:
        with suppress(NotFound):
            run = runs.get(db, run_id)
            needed[run.conversation_id].add(run.id)
            if run.origin == "job":
                needed[run.conversation_id].add(jobs.get(db, run.cause_id or "").run_id)
    for update in telegram.open_updates(db):
        needed.setdefault(update.conversation_id, set())
    return dict(needed)


def _purge(tx: Transaction, agent_id: str, conversation_id: str, run_ids: list[str]) -> None:
    if (current := selections.get(tx.db, agent_id)).conversation_id == conversation_id:
        tx.emit(selection.select(agent_id, current, None))
    tx.emit([ConversationPurged(conversation_id, agent_id, tuple(run_ids))])
    tx.remove(tx.home.transcript(agent_id, conversation_id))
    tx.remove(tx.home.torn_lines(agent_id, conversation_id))


def _rewrite(tx: Transaction, agent_id: str, conversation_id: str, erased: list[str], kept: list[RunState]) -> None:
    """Replace a transcript with one that has only the kept runs, one after another."""
    ids, leaf, moved = (agent_id, conversation_id), None, []
    workspace = teams.workspace_of(tx.db, tx.home, agent_id)
    started = sorted((run for run in kept if run.turn_index is not None), key=lambda run: run.turn_index or 0)
    staying = {run.id: _entries(tx, run) for run in started}  # first, because readers find the new file from now on
    with tx.new_file(tx.home.transcript(*ids)) as file:
        written = NewTranscript(file, pi.header_line(conversation_id, str(workspace), tx.now))
        for run_id, entries in staying.items():
            lines = b""
            for entry in entries:
                lines, leaf = lines + json_line(replace(entry, parent_id=leaf)), entry.id
            written.add(lines)
            moved.append(Kept(run_id, written.cut()))
    tx.emit([ConversationRewritten(conversation_id, agent_id, tuple(erased), written.spans[0], tuple(moved))])
    tx.remove(tx.home.torn_lines(*ids))
    tx.home.known.of(conversation_id).own_end = 0


def _entries(tx: Transaction, run: RunState) -> list[pi.Entry]:
    """None, if the run's part of the transcript is damaged: that must not stand in the way of erasing the rest."""
    if run.span_start is not None:
        with (
            suppress(ConversationUnavailable),
            history.unchecked(tx.db, tx.home, run.agent_id, run.conversation_id) as old,
        ):
            return old.entries(spans.starting_at(tx.db, run.conversation_id, run.span_start))
    return []
