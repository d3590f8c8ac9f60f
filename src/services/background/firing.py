"""When each schedule is due, and its occurrences."""

from msgspec.structs import replace

from ...events import trigger as rules
from ...events.base import recast
from ...events.trigger import TriggerFired, TriggerMoved, TriggerSet
from ...projections import agents, triggers
from ...projections.triggers import TriggerRow
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import Page
from ...wire.errors import IntegrityFailed, StorageUnavailable, TurnlogError
from ...wire.runs import Input, Scope
from ...wire.triggers import Occurrence, OccurrenceList
from ..outbox import outbox
from ..runs import inputs
from ..runs.inputs import Submission

SKIPPED_TIMES_AT_ONCE = 100


def next_due(db: Db, now: int) -> int | None:
    if triggers.timed_after(db, now):
        return now
    return min(
        (first[0] for agent_id in triggers.agents_with_any(db) if (first := _first(db, agent_id, now))), default=None
    )


def fire_due(tx: Transaction) -> None:
    follow_the_clock(tx)
    for agent_id in list(triggers.agents_with_any(tx.db)):
        while (first := _first(tx.db, agent_id, tx.now)) and first[0] <= tx.now:
            _take_turn(tx, *first)


def follow_the_clock(tx: Transaction) -> None:
    """Bring back the schedules that a clock which was ahead has sent into the future."""
    for row in triggers.timed_after(tx.db, tx.now):
        _move(tx, row)


def run_now(tx: Transaction, trigger_id: str) -> Occurrence:
    """An extra occurrence, also of a disabled schedule. Its next time stays."""
    follow_the_clock(tx)
    row = triggers.get(tx.db, trigger_id)
    _fire(tx, row.plan, tx.now, row.next_at)
    return occurrences(tx.db, trigger_id, Page(limit=1)).occurrences[0]


def occurrences(db: Db, trigger_id: str, page: Page) -> OccurrenceList:
    found = [Occurrence(*row) for row in triggers.occurrences(db, trigger_id, page)]
    found = [replace(one, reason=texts.get_str(db, one.reason)) for one in found]
    return OccurrenceList(triggers.get(db, trigger_id).fired, page.limit, page.offset, found)


def due_time(row: TriggerRow) -> int | None:
    """An occurrence that has to wait stands for every time that passes until it begins."""
    if row.next_at is None or row.last_status in ("held", "waiting"):
        return None
    if row.last_began_at is not None and row.last_began_at >= row.next_at:
        return rules.following(row.plan.timing, row.next_at, row.last_began_at)
    return row.next_at


def _first(db: Db, agent_id: str, now: int) -> tuple[int, TriggerRow] | None:
    """The Agent's schedule that is due first, and when. While the Agent has no room, they all wait."""
    first: tuple[int, TriggerRow] | None = None
    for row in triggers.in_line(db, agent_id):
        if first and first[0] <= (row.next_at or 0):
            break
        due = now if _began_after(row, now) else due_time(row)
        if due is not None and (first is None or due < first[0]):
            first = due, row
    return None if first and first[0] <= now and not inputs.has_room(db, agent_id, "schedule") else first


def _began_after(row: TriggerRow, now: int) -> bool:
    return row.last_began_at is not None and row.last_began_at > now


def _take_turn(tx: Transaction, due: int, row: TriggerRow) -> None:
    plan, next_at = row.plan, rules.following(row.plan.timing, due, tx.now)
    if _began_after(row, tx.now) or _is_spent(tx.db, plan, next_at):
        return _move(tx, row)
    due = rules.latest(plan.timing, due, tx.now)
    try:
        with tx.attempt():
            _fire(tx, plan, due, next_at)
    except StorageUnavailable:
        raise  # it may pass, so the whole command is tried again
    except TurnlogError as error:
        tx.emit([TriggerFired(plan.trigger_id, plan.agent_id, due, next_at, None, texts.put_str(tx.db, str(error)))])
        before = occurrences(tx.db, plan.trigger_id, Page(limit=1, offset=1)).occurrences
        if not before or before[0].reason != str(error):
            name = agents.get(tx.db, plan.agent_id).profile.name
            outbox.announce(tx, plan.agent_id, "text", f"A schedule of {name} could not run. {error}")


def _is_spent(db: Db, plan: TriggerSet, followed_by: int) -> bool:
    """A time has had its turn if the schedule has ever waited for the one after it."""
    return triggers.has_awaited(db, plan.trigger_id, followed_by)


def _move(tx: Transaction, row: TriggerRow) -> None:
    """Go to the first time from now that has not had its turn. One that is still owed stays."""
    plan, at = row.plan, row.next_at or tx.now
    if at > tx.now or _is_spent(tx.db, plan, rules.following(plan.timing, at, tx.now)):
        at = rules.following(plan.timing, at, tx.now)
        for _ in range(SKIPPED_TIMES_AT_ONCE):
            if not _is_spent(tx.db, plan, after := rules.following(plan.timing, at, at)):
                break
            at = after
    tx.emit([TriggerMoved(plan.trigger_id, plan.agent_id, at)])


def _fire(tx: Transaction, plan: TriggerSet, due_at: int, next_at: int | None) -> None:
    given = Input(message_of(tx.db, plan))
    request = Submission(
        "schedule",
        given,
        conversation_id=plan.conversation_id,
        scope=recast(plan.scope, Scope),
        cause_id=plan.trigger_id,
    )
    run, _ = inputs.admit(tx, plan.agent_id, request)
    tx.emit([TriggerFired(plan.trigger_id, plan.agent_id, due_at, next_at, run.id, None)])


def message_of(db: Db, plan: TriggerSet) -> str:
    if (message := texts.get_str(db, plan.message)) is None:
        raise IntegrityFailed("The schedule's stored message is damaged. Set it again, or restore a backup.")
    return message
