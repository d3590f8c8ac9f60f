"""Compact and truncate. Each appends one entry to the selected transcript, under the Agent's lease."""

from contextlib import closing, suppress

from ..events import agent, selection
from ..events import run as run_rules
from ..events.base import Span
from ..events.conversation import ConversationCompacted, ConversationTruncated
from ..events.lease import LeaseReleased, LeaseTaken, Purpose
from ..projections import leases, runs, selections
from ..storage import pi
from ..storage.appender import Appender, set_aside
from ..storage.database import Db
from ..storage.home import Home
from ..storage.transaction import Transaction
from ..wire.conversations import Selection
from ..wire.errors import ConversationRequired, ConversationUnavailable, InvalidRequest
from . import history


def selected(db: Db, agent_id: str) -> str:
    if conversation_id := selections.get(db, agent_id).conversation_id:
        return conversation_id
    raise ConversationRequired("No conversation is selected. Send a message, or start a conversation.")


def take_lease(tx: Transaction, agent_id: str, purpose: Purpose, expected: Selection) -> str:
    """Returns the selected conversation's id."""
    selection.require(selections.get(tx.db, agent_id), expected)
    agent.require_idle(runs.workload(tx.db, agent_id))
    conversation_id = selected(tx.db, agent_id)
    with history.opened(tx.db, tx.home, agent_id, conversation_id) as transcript:
        run_rules.require_room_to_write(transcript.size)
    tx.emit([LeaseTaken(agent_id, purpose, conversation_id)])
    return conversation_id


def release_lease(tx: Transaction, agent_id: str) -> None:
    """An entry that was appended and never committed is set aside."""
    if lease := leases.find(tx.db, agent_id):
        if lease.conversation_id:
            ids = (agent_id, lease.conversation_id)
            with suppress(ConversationUnavailable), history.unchecked(tx.db, tx.home, *ids, write=True) as transcript:
                transcript.check_size()
                set_aside(transcript, transcript.committed, tx.home.torn_lines(*ids))
                transcript.known.own_end = transcript.committed
        tx.emit([LeaseReleased(agent_id)])


def count(db: Db, home: Home, agent_id: str, conversation_id: str) -> int:
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        return sum(pi.shown(entry) is not None for entry, _ in history.backwards(db, conversation_id, transcript))


def cut_point(db: Db, home: Home, agent_id: str, conversation_id: str, drop: int) -> tuple[str | None, int | None]:
    """The last message that stays when `drop` go, and where the newest summary up to it lies."""
    if drop < 0:
        raise InvalidRequest(f"keepCount is {-drop} more than the conversation has messages.")
    leaf = None
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        for entry, span in history.backwards(db, conversation_id, transcript):
            if leaf is None and pi.shown(entry) and (drop := drop - 1) < 0:
                leaf = entry.id
            if leaf and span and entry.type == "compaction":
                return leaf, span.start
    return leaf, None


def truncate(tx: Transaction, agent_id: str, conversation_id: str, leaf: str | None, summary_at: int | None) -> None:
    span = _append(tx, agent_id, conversation_id, pi.branch_entry(leaf, tx.now))
    tx.emit([ConversationTruncated(conversation_id, agent_id, span, summary_at)])


def compact(tx: Transaction, agent_id: str, conversation_id: str, summary: str, tokens_before: int) -> None:
    with history.opened(tx.db, tx.home, agent_id, conversation_id) as transcript:
        entry = pi.compaction_entry(summary, tokens_before, history.leaf(tx.db, conversation_id, transcript), tx.now)
    span = _append(tx, agent_id, conversation_id, entry)
    tx.emit([ConversationCompacted(conversation_id, agent_id, span)])


def _append(tx: Transaction, agent_id: str, conversation_id: str, entry: pi.Entry) -> Span:
    ids = (agent_id, conversation_id)
    with (
        history.opened(tx.db, tx.home, *ids, write=True) as transcript,
        closing(Appender(transcript, tx.home.transcript(*ids), tx.home.torn_lines(*ids))) as appender,
    ):
        appender.append(entry)
        appender.sync()
        assert appender.span
        return appender.span
