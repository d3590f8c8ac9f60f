"""A run that was cut off keeps what it wrote, and is never run again."""

import logging
from collections.abc import Iterable

from ...events.run import RunState
from ...projections import leases, runs, users
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.appender import salvage
from ...wire.errors import ConversationUnavailable
from ..conversations import history
from ..feature import AGENT_DELETED, USER_DELETED, Feature, Need
from . import leasing, queue, settling
from .settling import Outcome

INTERRUPTED = "The daemon stopped during this run. Nothing was repeated; send the message again if you still need it."
RESTORED = "The home was restored from a backup made before this run ended. It was not run again."

logger = logging.getLogger(__name__)


class Runs(Feature):
    def needs(self, db: Db, agent_id: str) -> Iterable[Need]:
        return [Need(run.conversation_id, run.id) for run in runs.open_of(db, agent_id)]

    def on_agent_delete(self, tx: Transaction, agent_id: str) -> None:
        for run in runs.open_of(tx.db, agent_id):
            settling.drop(tx, run.id, AGENT_DELETED)

    def on_user_delete(self, tx: Transaction, user: str) -> None:
        for conversation_id, agent_id in users.conversations_of(tx.db, user).items():
            for run in runs.open_in(tx.db, agent_id, conversation_id):
                settling.drop(tx, run.id, USER_DELETED)

    def on_recovery(self, tx: Transaction) -> None:
        for run in runs.all_open(tx.db):
            if run.status == "running":
                settling.settle(tx, run.id, _salvaged(tx, run, INTERRUPTED))
                queue.mark_uncertain(tx, run)
        _release_leases(tx)

    def on_restore(self, tx: Transaction) -> None:
        for run in runs.all_open(tx.db):
            if not run.uncertain:
                ran = run.status == "running"
                settling.settle(tx, run.id, _salvaged(tx, run, RESTORED) if ran else Outcome("interrupted", RESTORED))
                queue.mark_uncertain(tx, run)
        _release_leases(tx)


def _release_leases(tx: Transaction) -> None:
    for lease in leases.every(tx.db):
        leasing.release(tx, lease.agent_id, lease.conversation_id)


def _salvaged(tx: Transaction, run: RunState, reason: str) -> Outcome:
    try:
        with history.unchecked(tx.db, tx.home, run.agent_id, run.conversation_id, write=True) as transcript:
            leaf = history.leaf(tx.db, run.conversation_id, transcript)
            span, entries = salvage(transcript, leaf, tx.home.torn_lines(run.agent_id, run.conversation_id))
    except ConversationUnavailable as error:
        logger.warning("Run %s: %s", run.id, error)
        return Outcome("interrupted", reason)
    replies = [entry.message for entry in entries if entry.message and entry.message.role == "assistant"]
    return Outcome("interrupted", reason, len(replies), pi.usage_of(replies), span)
