"""Taking and giving back a lease, for work that is no run."""

from contextlib import suppress

from ...events import agent, selection
from ...events import run as run_rules
from ...events.lease import LeaseReleased, LeaseTaken, Purpose
from ...projections import leases, runs, selections
from ...storage.transaction import Transaction
from ...storage.transcripts.appender import set_aside
from ...wire.conversations import Selection
from ...wire.errors import ConversationUnavailable
from ..conversations import history
from ..conversations.conversations import selected
from . import pausing


def take_for_edit(tx: Transaction, agent_id: str, purpose: Purpose, expected: Selection) -> str:
    """Take the selected conversation's lease, and return its id."""
    selection.require(selections.get(tx.db, agent_id), expected)
    pausing.require_not_paused(tx.db, agent_id, expected.conversation_id)
    agent.require_idle(runs.workload_at(tx.db, agent_id, expected.conversation_id))
    conversation_id = selected(tx.db, agent_id)
    with history.opened_in_writer(tx, agent_id, conversation_id) as transcript:
        run_rules.require_room_to_write(transcript.size)
    tx.emit([LeaseTaken(agent_id, purpose, conversation_id)])
    return conversation_id


def take_for_review(tx: Transaction, agent_id: str) -> None:
    """A review reads from any conversation, so it holds them all."""
    agent.require_idle(runs.workload(tx.db, agent_id))
    tx.emit([LeaseTaken(agent_id, "review", None)])


def release(tx: Transaction, agent_id: str, conversation_id: str | None) -> None:
    """An entry that was appended and never committed is set aside."""
    if conversation_id in leases.held(tx.db, agent_id):
        if conversation_id:
            with (
                suppress(ConversationUnavailable),
                history.unchecked(tx.db, tx.home, agent_id, conversation_id, write=True) as transcript,
            ):
                transcript.check_size()
                set_aside(transcript, transcript.committed, tx.home.torn_lines(agent_id, conversation_id))
                transcript.known.own_end = transcript.committed
        tx.emit([LeaseReleased(agent_id, conversation_id)])
