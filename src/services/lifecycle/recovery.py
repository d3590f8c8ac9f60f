"""What a start does about the work that the last daemon left unfinished."""

import logging

from ...events.run import RunState
from ...projections import leases, runs
from ...storage import pi
from ...storage.appender import salvage
from ...storage.transaction import Transaction
from ...wire.errors import ConversationUnavailable
from ..conversations import history
from ..outbox import outbox
from ..runs import leasing, queue, settling
from ..runs.settling import Outcome
from .sweep import sweep

INTERRUPTED = "The daemon stopped during this run. Nothing was repeated; send the message again if you still need it."
UNSURE = "The daemon stopped during the send, so it may or may not have arrived. It is not sent again."

logger = logging.getLogger(__name__)


def recover(tx: Transaction) -> None:
    for run in runs.all_open(tx.db):
        if run.status == "running":
            settling.settle(tx, run.id, _salvaged(tx, run))
            queue.mark_uncertain(tx, run)
    give_up_errands(tx)
    sweep(tx)


def give_up_errands(tx: Transaction) -> None:
    """What was under way besides runs."""
    for lease in leases.every(tx.db):
        leasing.release(tx, lease.agent_id)
    outbox.give_up(tx, lambda send: send.status == "sending" or bool(send.result_id and send.approval_id), UNSURE)


def _salvaged(tx: Transaction, run: RunState) -> Outcome:
    try:
        with history.unchecked(tx.db, tx.home, run.agent_id, run.conversation_id, write=True) as transcript:
            leaf = history.leaf(tx.db, run.conversation_id, transcript)
            span, entries = salvage(transcript, leaf, tx.home.torn_lines(run.agent_id, run.conversation_id))
    except ConversationUnavailable as error:
        logger.warning("Run %s: %s", run.id, error)
        return Outcome("interrupted", INTERRUPTED)
    replies = [entry.message for entry in entries if entry.message and entry.message.role == "assistant"]
    return Outcome("interrupted", INTERRUPTED, len(replies), pi.usage_of(replies), span)
