"""Schedules, exports and Telegram chats start work by themselves, so a restore stops them all."""

from collections.abc import Iterable, Set

from msgspec.structs import replace

from ...events.trigger import TriggerSet
from ...projections import jobs as job_view
from ...projections import telegram as telegram_view
from ...projections import triggers as trigger_view
from ...projections import users
from ...storage.database import Db
from ...storage.transaction import Transaction
from ..feature import Feature, Need
from . import jobs, telegram, triggers


def schedules_into(db: Db, conversation_ids: Set[str]) -> list[TriggerSet]:
    """The enabled schedules that write to one of these conversations."""
    return [row.plan for row in trigger_view.enabled(db) if row.plan.conversation_id in conversation_ids]


class Schedules(Feature):
    def on_purge(self, tx: Transaction, conversation_ids: Set[str]) -> None:
        tx.emit([replace(plan, next_at=None) for plan in schedules_into(tx.db, conversation_ids)])

    def on_restore(self, tx: Transaction) -> None:
        triggers.disable_all(tx)


class Exports(Feature):
    def needs(self, db: Db, agent_id: str) -> Iterable[Need]:
        return [Need(job.conversation_id, job.run_id) for job in job_view.running(db, agent_id)]

    def on_agent_delete(self, tx: Transaction, agent_id: str) -> None:
        jobs.cancel_all(tx, agent_id)

    def on_user_delete(self, tx: Transaction, user: str) -> None:
        for conversation_id, agent_id in users.conversations_of(tx.db, user).items():
            for job in job_view.running(tx.db, agent_id):
                if job.conversation_id == conversation_id:
                    jobs.cancel(tx, job.id)

    def on_restore(self, tx: Transaction) -> None:
        jobs.cancel_all(tx)


class TelegramChats(Feature):
    def needs(self, db: Db, agent_id: str) -> Iterable[Need]:
        updates = telegram_view.open_updates(db)
        return [Need(update.conversation_id) for update in updates if update.agent_id == agent_id]

    def on_agent_delete(self, tx: Transaction, agent_id: str) -> None:
        telegram.unpair_all(tx, agent_id)

    def on_restore(self, tx: Transaction) -> None:
        telegram.unpair_all(tx)
