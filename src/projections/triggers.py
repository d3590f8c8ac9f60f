"""The schedules and their occurrences."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import msgspec

from ..events.agent import AgentDeleted
from ..events.run import RunAccepted
from ..events.trigger import TriggerDeleted, TriggerFired, TriggerMoved, TriggerSet
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from .bounds import UNBOUNDED, Bounds
from .view import View, matching, scalar, to_json

view = View(
    {
        "triggers": """position INTEGER PRIMARY KEY, trigger_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            plan TEXT NOT NULL, message TEXT NOT NULL, next_at BIGINT, created_at BIGINT NOT NULL,
            fired BIGINT NOT NULL, last_run_id TEXT, timed_at BIGINT NOT NULL""",
        "occurrences": """position INTEGER PRIMARY KEY, trigger_id TEXT NOT NULL, agent_id TEXT NOT NULL,
            due_at BIGINT NOT NULL, created_at BIGINT NOT NULL, run_id TEXT, reason TEXT,
            UNIQUE (trigger_id, position)""",
        # Each next time that a schedule has had under its present timing.
        "awaited_times": """trigger_id TEXT NOT NULL, agent_id TEXT NOT NULL, next_at BIGINT NOT NULL,
            PRIMARY KEY (trigger_id, next_at)""",
    },
    indexes=(
        "INDEX triggers_in_line ON triggers (agent_id, next_at) WHERE next_at IS NOT NULL",
        "INDEX triggers_by_timing ON triggers (timed_at) WHERE next_at IS NOT NULL",
    ),
    texts=("triggers.message", "occurrences.reason"),
)
_SELECT = """SELECT plan, next_at, t.created_at, fired, status, began_at
    FROM triggers t LEFT JOIN runs ON runs.run_id = last_run_id"""
_decode = msgspec.json.Decoder(TriggerSet).decode


class TriggerRow(NamedTuple):
    """`last_status` and `last_began_at` are those of the newest occurrence that has a run."""

    plan: TriggerSet
    next_at: int | None
    created_at: int
    fired: int
    last_status: str | None
    last_began_at: int | None


@view.on(TriggerSet)
def _set(db: Db, event: TriggerSet, stamp: Stamp) -> None:
    old = scalar(db, "SELECT plan FROM triggers WHERE trigger_id = ?", event.trigger_id)
    if old and _decode(old).timing != event.timing:
        db.execute("DELETE FROM awaited_times WHERE trigger_id = ?", (event.trigger_id,))
    db.execute(
        """INSERT INTO triggers VALUES (?, ?, ?, ?, ?, NULL, ?, 0, NULL, 0) ON CONFLICT (trigger_id)
            DO UPDATE SET plan = excluded.plan, message = excluded.message""",
        (stamp.position, event.trigger_id, event.agent_id, to_json(event), event.message, stamp.at),
    )


@view.on(TriggerFired)
def _fired(db: Db, event: TriggerFired, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO occurrences VALUES (?, ?, ?, ?, ?, ?, ?)",
        (stamp.position, event.trigger_id, event.agent_id, event.due_at, stamp.at, event.run_id, event.reason),
    )
    db.execute(
        "UPDATE triggers SET fired = fired + 1, last_run_id = COALESCE(?, last_run_id) WHERE trigger_id = ?",
        (event.run_id, event.trigger_id),
    )


@view.on(RunAccepted)
def _continued(db: Db, event: RunAccepted, stamp: Stamp) -> None:
    """An occurrence that paused ends as the run that continues it does."""
    if event.continues and event.origin == "schedule":
        query = "UPDATE occurrences SET run_id = ? WHERE trigger_id = ? AND run_id = ?"
        db.execute(query, (event.run_id, event.cause_id, event.continues))


@view.on(TriggerMoved)
def _moved(db: Db, event: TriggerMoved, stamp: Stamp) -> None:
    """When the last occurrence began was read from the old clock, so it no longer counts."""
    db.execute(
        """UPDATE triggers SET last_run_id = NULL
            WHERE trigger_id = ? AND (SELECT began_at FROM runs WHERE run_id = last_run_id) IS NOT NULL""",
        (event.trigger_id,),
    )


@view.on(TriggerSet, TriggerFired, TriggerMoved)
def _timed(db: Db, event: TriggerSet | TriggerFired | TriggerMoved, stamp: Stamp) -> None:
    trigger_id, next_at = event.trigger_id, event.next_at
    db.execute("UPDATE triggers SET next_at = ?, timed_at = ? WHERE trigger_id = ?", (next_at, stamp.at, trigger_id))
    if next_at is not None:
        query = "INSERT INTO awaited_times VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        db.execute(query, (trigger_id, event.agent_id, next_at))


view.delete_on(TriggerDeleted, "trigger_id", "triggers", "occurrences", "awaited_times")
view.delete_on(AgentDeleted, "agent_id", "triggers", "occurrences", "awaited_times")


def get(db: Db, trigger_id: str) -> TriggerRow:
    for row in _where(db, "trigger_id = ?", trigger_id):
        return row
    raise NotFound(f"There is no schedule {trigger_id!r}. See `turnlog schedule list`.")


def enabled(db: Db) -> list[TriggerRow]:
    return _where(db, "next_at IS NOT NULL ORDER BY next_at")


def agents_with_any(db: Db) -> Iterator[str]:
    """The Agents that have an enabled schedule, at one look-up each."""
    query, agent_id = "SELECT MIN(agent_id) FROM triggers WHERE next_at IS NOT NULL AND agent_id > ?", ""
    while agent_id := scalar(db, query, agent_id):
        yield agent_id


def in_line(db: Db, agent_id: str) -> Iterator[TriggerRow]:
    """The Agent's enabled schedules, earliest first, read only as far as they are asked for."""
    query = f"{_SELECT} WHERE t.agent_id = ? AND next_at IS NOT NULL ORDER BY next_at"
    with closing(db.execute(query, (agent_id,))) as rows:
        yield from (TriggerRow(_decode(plan), *rest) for plan, *rest in rows)


def timed_after(db: Db, now: int) -> list[TriggerRow]:
    """The enabled schedules that got their next time from a clock which has since been set back."""
    return _where(db, "next_at IS NOT NULL AND timed_at > ?", now)


def has_awaited(db: Db, trigger_id: str, next_at: int) -> bool:
    return bool(scalar(db, "SELECT 1 FROM awaited_times WHERE trigger_id = ? AND next_at = ?", trigger_id, next_at))


def page(db: Db, agent_id: str | None, page: Page, bounds: Bounds = UNBOUNDED) -> tuple[list[TriggerRow], int]:
    chosen, values = bounds.narrow("triggers", matching(agent_id=agent_id))
    where = f"t.position IN (SELECT position FROM triggers WHERE {chosen})"
    found = _where(db, f"{where} ORDER BY t.position DESC LIMIT ? OFFSET ?", *values, page.limit, page.offset)
    return found, scalar(db, f"SELECT COUNT(*) FROM triggers t WHERE {where}", *values)


def occurrences(db: Db, trigger_id: str, page: Page) -> list[tuple[Any, ...]]:
    """Rows in the order of `Occurrence`'s fields, with the reason as a text id."""
    query = """SELECT due_at, o.created_at, o.run_id, conversation_id,
        CASE WHEN o.run_id IS NULL THEN 'refused' ELSE COALESCE(status, 'erased') END, COALESCE(o.reason, runs.reason)
        FROM occurrences o LEFT JOIN runs ON runs.run_id = o.run_id
        WHERE trigger_id = ? ORDER BY o.position DESC LIMIT ? OFFSET ?"""
    return db.execute(query, (trigger_id, page.limit, page.offset)).fetchall()


def ids_between(db: Db, low: str, high: str) -> list[str]:
    return [row.plan.trigger_id for row in _where(db, "trigger_id BETWEEN ? AND ?", low, high)]


def _where(db: Db, condition: str, *values: object) -> list[TriggerRow]:
    query = f"{_SELECT} WHERE {condition}"
    return [TriggerRow(_decode(plan), *rest) for plan, *rest in db.execute(query, values)]
