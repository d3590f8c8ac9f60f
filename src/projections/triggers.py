"""The schedules and their occurrences."""

from typing import Any, NamedTuple

import msgspec

from ..events.agent import AgentDeleted
from ..events.trigger import TriggerDeleted, TriggerFired, TriggerSet
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from .view import View, scalar, to_json

view = View(
    {
        "triggers": """position INTEGER PRIMARY KEY, trigger_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            plan TEXT NOT NULL, message TEXT NOT NULL, next_at BIGINT, created_at BIGINT NOT NULL,
            fired BIGINT NOT NULL, last_run_id TEXT""",
        "occurrences": """position INTEGER PRIMARY KEY, trigger_id TEXT NOT NULL, agent_id TEXT NOT NULL,
            due_at BIGINT NOT NULL, created_at BIGINT NOT NULL, run_id TEXT, reason TEXT,
            UNIQUE (trigger_id, position)""",
    },
    texts=("triggers.message", "occurrences.reason"),
)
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
    db.execute(
        """INSERT INTO triggers VALUES (?, ?, ?, ?, ?, ?, ?, 0, NULL) ON CONFLICT (trigger_id)
            DO UPDATE SET plan = excluded.plan, message = excluded.message, next_at = excluded.next_at""",
        (stamp.position, event.trigger_id, event.agent_id, to_json(event), event.message, event.next_at, stamp.at),
    )


@view.on(TriggerFired)
def _fired(db: Db, event: TriggerFired, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO occurrences VALUES (?, ?, ?, ?, ?, ?, ?)",
        (stamp.position, event.trigger_id, event.agent_id, event.due_at, stamp.at, event.run_id, event.reason),
    )
    db.execute(
        """UPDATE triggers SET next_at = ?, fired = fired + 1, last_run_id = COALESCE(?, last_run_id)
            WHERE trigger_id = ?""",
        (event.next_at, event.run_id, event.trigger_id),
    )


view.delete_on(TriggerDeleted, "trigger_id", "triggers", "occurrences")
view.delete_on(AgentDeleted, "agent_id", "triggers", "occurrences")


def get(db: Db, trigger_id: str) -> TriggerRow:
    for row in _where(db, "trigger_id = ?", trigger_id):
        return row
    raise NotFound(f"There is no schedule {trigger_id!r}. See `turnlog schedule list AGENT`.")


def enabled(db: Db) -> list[TriggerRow]:
    return _where(db, "next_at IS NOT NULL ORDER BY next_at")


def page(db: Db, agent_id: str, page: Page) -> tuple[list[TriggerRow], int]:
    found = _where(db, "t.agent_id = ? ORDER BY t.position DESC LIMIT ? OFFSET ?", agent_id, page.limit, page.offset)
    return found, scalar(db, "SELECT COUNT(*) FROM triggers WHERE agent_id = ?", agent_id)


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
    query = f"""SELECT plan, next_at, t.created_at, fired, status, began_at
        FROM triggers t LEFT JOIN runs ON runs.run_id = last_run_id WHERE {condition}"""
    return [TriggerRow(_decode(plan), *rest) for plan, *rest in db.execute(query, values)]
