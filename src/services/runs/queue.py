"""What waits for an Agent, as its user sees it."""

from contextlib import suppress

from ...events.run import QUEUED, RunReconciled, RunState, RunUncertain
from ...projections import runs
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...wire.base import Page
from ...wire.errors import ItemStateConflict, NotFound
from ...wire.queue import QueueItem, QueueItemList, QueueItemStatus
from . import inputs, settling
from .runs import show


def get(db: Db, home: Home, agent_id: str, run_id: str) -> QueueItem:
    return _as_item(db, home, _own(db, agent_id, run_id))


def page(db: Db, home: Home, agent_id: str, page: Page) -> QueueItemList:
    """The queued messages that are pending, running or uncertain."""
    found = [run for run in runs.open_of(db, agent_id) if run.origin in QUEUED][::-1]
    return QueueItemList(len(found), page.limit, page.offset, [_as_item(db, home, run) for run in page.of(found)])


def cancel(tx: Transaction, agent_id: str, run_id: str) -> None:
    """Any input that waits can be taken out of line, whatever its origin."""
    run = _own(tx.db, agent_id, run_id)
    if run.status == "waiting":
        settling.drop(tx, run.id, "The message was cancelled before it ran.")
    elif run.uncertain or run.status != "interrupted":
        way_out = {
            "running": "Use `turnlog cancel`.",
            "held": "Deny its approval.",
            "paused": "Cancel its approval.",
            "interrupted": "Reconcile it.",
        }
        state = "uncertain" if run.uncertain else run.status
        raise ItemStateConflict(
            f"This item is {state}, so it cannot be cancelled. {way_out.get(run.status, '')}".strip()
        )


def mark_uncertain(tx: Transaction, run: RunState) -> None:
    """A queued message may have had its effect, or part of it. What was queued after it may count on that."""
    if run.origin in QUEUED:
        tx.emit([RunUncertain(run.id, run.agent_id, run.conversation_id)])


def reconcile(tx: Transaction, agent_id: str, run_id: str) -> None:
    run = _own(tx.db, agent_id, run_id)
    if run.uncertain:
        tx.emit([RunReconciled(run.id, agent_id, run.conversation_id)])
    elif run.status != "interrupted":
        raise ItemStateConflict("This item is not uncertain, so there is nothing to reconcile.")


def _own(db: Db, agent_id: str, run_id: str) -> RunState:
    with suppress(NotFound):
        if (run := runs.get(db, run_id)).agent_id == agent_id:
            return run
    raise NotFound(f"This Agent has no item {run_id!r}. See `turnlog queue list AGENT`.")


def _as_item(db: Db, home: Home, run: RunState) -> QueueItem:
    message = inputs.stored_message(db, run) or show(db, home, run.id).run.message
    status: QueueItemStatus = "uncertain" if run.uncertain else "pending" if run.status == "waiting" else run.status
    return QueueItem(run.id, run.id, run.conversation_id, run.origin, message, status, run.created_at)
