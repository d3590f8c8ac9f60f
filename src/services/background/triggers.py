"""Making, changing and listing schedules."""

from functools import cache
from uuid import uuid4
from zoneinfo import available_timezones

from msgspec.structs import replace

from ...events import trigger as rules
from ...events.base import OWNER, recast
from ...events.run import StoredScope
from ...events.trigger import TriggerDeleted, TriggerSet
from ...projections import agents, conversations, sources, triggers
from ...projections.bounds import UNBOUNDED, Bounds
from ...projections.triggers import TriggerRow
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import Page, given_fields
from ...wire.errors import Forbidden, InvalidRequest
from ...wire.runs import SOURCE_TOOLS, WORKSPACE_TOOLS, Input, Scope
from ...wire.triggers import NewTrigger, ScopeChoice, Trigger, TriggerChanges, TriggerList
from ..agents import setups
from . import firing

LISTED_OCCURRENCES = Page(limit=10)


def create(tx: Transaction, agent_id: str, new: NewTrigger) -> Trigger:
    return _set(tx, str(uuid4()), agents.get(tx.db, agent_id).id, new, None, None)


def update(tx: Transaction, trigger_id: str, changes: TriggerChanges) -> Trigger:
    firing.follow_the_clock(tx)
    row, given = triggers.get(tx.db, trigger_id), given_fields(changes)
    old, timing = row.plan, row.plan.timing
    if given.get("kind", timing.kind) != timing.kind:
        timing = rules.Timing(given["kind"], None, None, None)
    message = given.get("message") or firing.message_of(tx.db, old)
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


def get(db: Db, trigger_id: str) -> Trigger:
    return _as_trigger(db, triggers.get(db, trigger_id))


def failing(db: Db) -> list[tuple[TriggerSet, str]]:
    """The enabled schedules whose last occurrence to end was refused or failed, with the reason."""
    found = []
    for row in triggers.enabled(db):
        recent = firing.occurrences(db, row.plan.trigger_id, Page(limit=2)).occurrences
        last = next((one for one in recent if one.status not in ("held", "waiting", "running")), None)
        if last and last.status in ("refused", "failed"):
            found.append((row.plan, last.reason or ""))
    return found


def page(db: Db, agent_id: str | None, page: Page, bounds: Bounds = UNBOUNDED) -> TriggerList:
    rows, total = triggers.page(db, agent_id, page, bounds)
    return TriggerList(total, page.limit, page.offset, [_as_trigger(db, row) for row in rows])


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
    return is_within and target == old.conversation_id and message == firing.message_of(db, old)


def _valid_zone(name: str | None) -> str | None:
    if name is not None and name.strip().lower() not in _zones():
        raise InvalidRequest(f"{name!r} is no time zone. Use a name such as Europe/Berlin or UTC.")
    return name and _zones()[name.strip().lower()]


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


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
        next_at=firing.due_time(row) or row.next_at,
        created_at=row.created_at,
        occurrences=firing.occurrences(db, plan.trigger_id, LISTED_OCCURRENCES).occurrences,
    )
