"""A send that may have left is never sent to a chat again."""

from collections.abc import Iterator
from contextlib import suppress

from ...projections import runs, sends, users
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.errors import NotFound
from ..feature import AGENT_DELETED, USER_DELETED, Feature, Need
from . import outbox

UNSURE = "The daemon stopped during the send, so it may or may not have arrived. It is not sent again."
RESTORED = "The home was restored from a backup, and this may have been sent since."


class Outbox(Feature):
    def needs(self, db: Db, agent_id: str) -> Iterator[Need]:
        """A notify URL that is down does not hold up an erasure."""
        for send in sends.all_open(db):
            if send.agent_id == agent_id and send.run_id and (send.chat_id is not None or not send.tries):
                with suppress(NotFound):
                    yield Need(runs.get(db, send.run_id).conversation_id, send.run_id)

    def on_agent_delete(self, tx: Transaction, agent_id: str) -> None:
        outbox.give_up(tx, lambda send: send.agent_id == agent_id and send.status == "pending", AGENT_DELETED)

    def on_user_delete(self, tx: Transaction, user: str) -> None:
        theirs = users.conversations_of(tx.db, user).items()
        run_ids = {run_id for one, agent_id in theirs for run_id in runs.ids_in(tx.db, agent_id, one)}
        outbox.give_up(tx, lambda send: send.run_id in run_ids and send.status == "pending", USER_DELETED)

    def on_recovery(self, tx: Transaction) -> None:
        for send in sends.all_open(tx.db):
            if send.chat_id is None and send.status == "sending":
                outbox.tried(tx, send.id, "The daemon stopped during the send.", retry_at_once=True)
        if not tx.home.settings.notify_url:
            outbox.give_up(tx, lambda send: send.chat_id is None, "TURNLOG_NOTIFY_URL is no longer set.")
        outbox.give_up(tx, lambda send: send.status == "sending" or bool(send.result_id and send.approval_id), UNSURE)

    def on_restore(self, tx: Transaction) -> None:
        outbox.give_up(tx, lambda send: True, RESTORED)
