"""Making, changing and firing schedules."""

from functools import cache
from uuid import uuid4
from zoneinfo import available_timezones

from msgspec.structs import replace

from ...events import trigger as rules
from ...events.base import OWNER, recast
from ...events.run import StoredScope
from ...events.trigger import TriggerDeleted, TriggerFired, TriggerMoved, TriggerSet
from ...projections import agents, conversations, sources, triggers
from ...projections.bounds import UNBOUNDED, Bounds
from ...projections.triggers import TriggerRow
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import Page, given_fields
from ...wire.errors import Forbidden, IntegrityFailed, InvalidRequest, StorageUnavailable, TurnlogError
from ...wire.runs import SOURCE_TOOLS, WORKSPACE_TOOLS, Input, Scope
from ...wire.triggers import NewTrigger, Occurrence, OccurrenceList, ScopeChoice, Trigger, TriggerChanges, TriggerList
from ..agents import setups
from ..outbox import outbox
from ..runs import inputs
from ..runs.inputs import Submission

LISTED_OCCURRENCES = Page(limit=10)
SKIPPED_TIMES_AT_ONCE = 100


def create(tx: Transaction, agent_id: str, new: NewTrigger) -> Trigger:
    return _set(tx, str(uuid4()), agents.get(tx.db, agent_id).id, new, None, None)


def update(tx: Transaction, trigger_id: str, changes: TriggerChanges) -> Trigger:
    follow_the_clock(tx)
    row, given = triggers.get(tx.db, trigger_id), given_fields(changes)
    old, timing = row.plan, row.plan.timing
    if given.get("kind", timing.kind) != timing.kind:
        timing = rules.Timing(given["kind"], None, None, None)
    message = given.get("message") or _message(tx.db, old)
    present = NewTrigger(timing.kind, message, timing.interval_sec, timing.cron_expr, timing.timezone)
    kept = {"conversation_id": old.conversation_id, "enabled": row.next_at is not None}
    old_scope = recast(old.scope, Scope)
    scope = None if {"scope", "source_id"} & given.keys() else old_scope
    if "scope" not in given:  # another source must not bring back tools that were taken away
        given["scope"] = ScopeChoice(tuple(tool for tool in old_scope.tools if tool not in SOURCE_TOOLS))
    return _set(tx, trigger_id, old.agent_id, replace(present, **(kept | given)), scope, row)


def delete(tx: Transaction, trigger_id: str) -> None:
    tx.emit([TriggerDeleted(trigger_id, triggers.get(tx.db, trigger_id).plan.agent_id)])


def disable_all(tx: Transaction) -> None:
    tx.emit([replace(row.plan, next_at=None) for row in triggers.enabled(tx.db)])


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


def get(db: Db, trigger_id: str) -> Trigger:
    return _as_trigger(db, triggers.get(db, trigger_id))


def failing(db: Db) -> list[tuple[TriggerSet, str]]:
    """The enabled schedules whose last occurrence to end was refused or failed, with the reason."""
    found = []
    for row in triggers.enabled(db):
        recent = occurrences(db, row.plan.trigger_id, Page(limit=2)).occurrences
        last = next((one for one in recent if one.status not in ("held", "waiting", "running")), None)
        if last and last.status in ("refused", "failed"):
            found.append((row.plan, last.reason or ""))
    return found


def page(db: Db, agent_id: str | None, page: Page, bounds: Bounds = UNBOUNDED) -> TriggerList:
    rows, total = triggers.page(db, agent_id, page, bounds)
    return TriggerList(total, page.limit, page.offset, [_as_trigger(db, row) for row in rows])


def occurrences(db: Db, trigger_id: str, page: Page) -> OccurrenceList:
    found = [Occurrence(*row) for row in triggers.occurrences(db, trigger_id, page)]
    found = [replace(one, reason=texts.get_str(db, one.reason)) for one in found]
    return OccurrenceList(triggers.get(db, trigger_id).fired, page.limit, page.offset, found)


def _set(
    tx: Transaction, trigger_id: str, agent_id: str, new: NewTrigger, scope: Scope | None, old: TriggerRow | None
) -> Trigger:
    timing = rules.valid_timing(new.kind, new.interval_sec, new.cron_expr, _valid_zone(new.timezone))
    next_at = rules.following(timing, tx.now, tx.now)
    if old and old.next_at is not None and old.plan.timing == timing:
        next_at = old.next_at
    target = str(new.conversation_id) if new.conversation_id else None
    if target and (new.enabled or not (old and old.plan.conversation_id == target)):
        conversations.get(tx.db, agent_id, target)
    scope = scope or _scope(tx, agent_id, new)
    if (
        scope.mcp_tools
        and tx.actor != OWNER
        and not (old and _asks_no_more(tx.db, old.plan, new.message, scope, target))
    ):
        raise Forbidden("Only the owner can give a schedule MCP tools, or change what a schedule with them is asked.")
    message, stored = texts.put(tx.db, Input(new.message).message.encode()), recast(scope, StoredScope)
    tx.emit([TriggerSet(trigger_id, agent_id, timing, message, stored, target, next_at if new.enabled else None)])
    return get(tx.db, trigger_id)


def _scope(tx: Transaction, agent_id: str, new: NewTrigger) -> Scope:
    choice = new.scope or ScopeChoice()
    named = (*choice.source_ids, *filter(None, [new.source_id]))
    source_ids = dict.fromkeys(sources.get(tx.db, tx.home, agent_id, name).id for name in named)
    with_sources = new.source_id or (source_ids and choice.tools is None)
    tools = (*(WORKSPACE_TOOLS if choice.tools is None else choice.tools), *(SOURCE_TOOLS if with_sources else ()))
    scope = Scope(tuple(dict.fromkeys(tools)), tuple(source_ids))
    if scope.mcp_tools:
        _require_servers(tx.db, agent_id, scope)
    return scope


def _require_servers(db: Db, agent_id: str, scope: Scope) -> None:
    profile = agents.get(db, agent_id).profile
    setup = setups.find(db, profile.setup) or setups.Setup()
    if setup.command:
        raise InvalidRequest(f"{profile.name} is a program, and only a model is given MCP tools.")
    servers = [server.name for server in setup.mcp_servers]
    if unknown := scope.mcp_tools.keys() - servers:
        raise InvalidRequest(
            f"{profile.name} has no MCP server {min(unknown)}. It has: {', '.join(servers) or 'none'}."
        )


def _asks_no_more(db: Db, old: TriggerSet, message: str, scope: Scope, target: str | None) -> bool:
    is_within = {*scope.tools} <= {*old.scope.tools} and {*scope.source_ids} <= {*old.scope.source_ids}
    return is_within and target == old.conversation_id and message == _message(db, old)


def _valid_zone(name: str | None) -> str | None:
    if name is not None and name.strip().lower() not in _zones():
        raise InvalidRequest(f"{name!r} is no time zone. Use a name such as Europe/Berlin or UTC.")
    return name and _zones()[name.strip().lower()]


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _due_at(row: TriggerRow) -> int | None:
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
        due = now if _began_after(row, now) else _due_at(row)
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
    given = Input(_message(tx.db, plan))
    request = Submission(
        "schedule",
        given,
        conversation_id=plan.conversation_id,
        scope=recast(plan.scope, Scope),
        cause_id=plan.trigger_id,
    )
    run, _ = inputs.admit(tx, plan.agent_id, request)
    tx.emit([TriggerFired(plan.trigger_id, plan.agent_id, due_at, next_at, run.id, None)])


def _message(db: Db, plan: TriggerSet) -> str:
    if (message := texts.get_str(db, plan.message)) is None:
        raise IntegrityFailed("The schedule's stored message is damaged. Set it again, or restore a backup.")
    return message


def _as_trigger(db: Db, row: TriggerRow) -> Trigger:
    plan, timing = row.plan, row.plan.timing
    return Trigger(
        id=plan.trigger_id,
        agent_id=plan.agent_id,
        kind=timing.kind,
        interval_sec=timing.interval_sec,
        cron_expr=timing.cron_expr,
        timezone=timing.timezone,
        message=texts.get_str(db, plan.message) or "",
        scope=recast(plan.scope, Scope),
        conversation_id=plan.conversation_id,
        enabled=row.next_at is not None,
        next_at=_due_at(row) or row.next_at,
        created_at=row.created_at,
        occurrences=occurrences(db, plan.trigger_id, LISTED_OCCURRENCES).occurrences,
    )
