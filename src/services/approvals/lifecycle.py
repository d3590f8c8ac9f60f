"""Holds outlast a restart and, but for calls, a restore. They end with their Agent or Team."""

from collections.abc import Iterable

from ...projections import approvals as view
from ...projections import users
from ...storage.database import Db
from ...storage.transaction import Transaction
from ..feature import AGENT_DELETED, USER_DELETED, Feature, Need
from ..runs import pausing, settling
from ..runs.pausing import RESTORED
from . import approvals


class Approvals(Feature):
    def needs(self, db: Db, agent_id: str) -> Iterable[Need]:
        holds = [*view.in_status(db, "pending"), *view.in_status(db, "delivering")]
        return [Need(hold.conversation_id, hold.run_id) for hold in holds if hold.agent_id == agent_id]

    def on_agent_delete(self, tx: Transaction, agent_id: str) -> None:
        approvals.cancel_where(tx, lambda hold: agent_id in hold.parties, AGENT_DELETED)

    def on_team_delete(self, tx: Transaction, team_id: str) -> None:
        approvals.cancel_where(tx, lambda hold: hold.team_id == team_id, "The Team was deleted.")

    def on_user_delete(self, tx: Transaction, user: str) -> None:
        theirs = users.conversations_of(tx.db, user)
        approvals.cancel_where(tx, lambda hold: hold.conversation_id in theirs, USER_DELETED)

    def on_recovery(self, tx: Transaction) -> None:
        approvals.expire(tx)

    def on_restore(self, tx: Transaction) -> None:
        for hold in view.in_status(tx.db, "delivering"):
            if hold.call_id:
                pausing.end_call(tx, hold.id, RESTORED)
        for hold in view.in_status(tx.db, "pending"):
            if hold.call_id:
                settling.drop(tx, hold.run_id, RESTORED)
