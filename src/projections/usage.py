"""What each Agent used of each model, and when. No erasure removes a row, or it would reset the daily limit."""

from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from ..events.imports import ConversationImported, Request
from ..events.run import RunSettled
from ..events.usage import Charge, DailyLimitReached, UsageRecorded, as_usd
from ..storage.database import Db, json_items
from ..storage.log import Stamp
from ..wire.base import MAX_INTEGER
from ..wire.usage import Grouping, UsageTotal
from .bounds import UNBOUNDED, Bounds
from .view import View, matching, scalar, to_json

view = View(
    {
        "usage": """position BIGINT NOT NULL, part INTEGER NOT NULL, agent_id TEXT NOT NULL, run_id TEXT,
            at BIGINT NOT NULL, model TEXT NOT NULL, input_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL,
            cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, cost_nano_usd BIGINT,
            UNIQUE (run_id, position, part)""",
        "imported_requests": """agent_id TEXT NOT NULL, key TEXT NOT NULL, position BIGINT NOT NULL,
            part INTEGER NOT NULL, tokens BIGINT NOT NULL, PRIMARY KEY (agent_id, key)""",
        "limits_reached": "position INTEGER PRIMARY KEY, agent_id TEXT NOT NULL, at BIGINT NOT NULL",
    },
    indexes=(
        "INDEX usage_of_agent ON usage (agent_id, at, cost_nano_usd)",
        "INDEX limits_reached_by_agent ON limits_reached (agent_id, at)",
    ),
)
_KEYS = {"day": "date(at / 1000, 'unixepoch', 'localtime')", "model": "model", "agent": "agent_id"}
_SUMS = """TOTAL(input_tokens), TOTAL(output_tokens), TOTAL(cache_read_tokens), TOTAL(cache_write_tokens),
    TOTAL(CASE WHEN cost_nano_usd IS NULL THEN input_tokens + output_tokens END), SUM(cost_nano_usd) AS cost"""


class Period(NamedTuple):
    """Times and positions, with both ends included."""

    since: int = 0
    until: int = MAX_INTEGER
    first_position: int = 0
    last_position: int = MAX_INTEGER


def _add(db: Db, stamp: Stamp, agent_id: str, run_id: str | None, charge: Charge) -> None:
    db.execute(
        "INSERT INTO usage VALUES (?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (stamp.position, agent_id, run_id, stamp.at, *astuple(charge)),
    )


@view.on(UsageRecorded)
def _recorded(db: Db, event: UsageRecorded, stamp: Stamp) -> None:
    _add(db, stamp, event.agent_id, event.run_id, event.charge)


@view.on(RunSettled)
def _settled(db: Db, event: RunSettled, stamp: Stamp) -> None:
    # A run of format 1 recorded no requests, only their sum.
    tokens = (event.usage.input_tokens, event.usage.output_tokens)
    if any(tokens) and not scalar(db, "SELECT 1 FROM usage WHERE run_id = ?", event.run_id):
        model = scalar(db, "SELECT model FROM runs WHERE run_id = ?", event.run_id) or "unknown"
        _add(db, stamp, event.agent_id, event.run_id, Charge(model, *tokens))


@view.on(ConversationImported)
def _imported(db: Db, event: ConversationImported, stamp: Stamp) -> None:
    """A request that was counted with fewer tokens gives up its row.

    All go in one statement: row by row, the writer would wait for the GIL each time, behind the readers of files.
    """
    if not (counting := counting_more(db, event.agent_id, event.requests)):
        return
    values = {"agent": event.agent_id, "position": stamp.position}
    keyed = values | {"tokens": to_json({one.key: (part, one.charge.tokens) for part, one in enumerate(counting)})}
    db.execute(
        """DELETE FROM usage WHERE rowid IN (SELECT usage.rowid FROM json_each(:tokens) AS new
        CROSS JOIN imported_requests AS old ON old.agent_id = :agent AND old.key = new.key
        CROSS JOIN usage ON run_id IS NULL AND usage.position = old.position AND usage.part = old.part)""",
        keyed,
    )
    db.execute(
        f"REPLACE INTO imported_requests SELECT :agent, key, :position, {json_items(2)} FROM json_each(:tokens)", keyed
    )
    db.execute(
        f"INSERT INTO usage SELECT :position, key, :agent, NULL, {json_items(7)} FROM json_each(:charges)",
        values | {"charges": to_json([(one.at or stamp.at, *astuple(one.charge)) for one in counting])},
    )


def counting_more(db: Db, agent_id: str, requests: Collection[Request]) -> list[Request]:
    """Those that are new, or were counted with fewer tokens."""
    query = """SELECT json_group_object(old.key, tokens) FROM json_each(?) AS new
        CROSS JOIN imported_requests AS old ON agent_id = ? AND old.key = new.value"""
    counted = msgspec.json.decode(scalar(db, query, to_json([one.key for one in requests]), agent_id))
    return [one for one in requests if one.charge.tokens > counted.get(one.key, 0)]


@view.on(DailyLimitReached)
def _limit_reached(db: Db, event: DailyLimitReached, stamp: Stamp) -> None:
    db.execute("INSERT INTO limits_reached VALUES (?, ?, ?)", (stamp.position, event.agent_id, stamp.at))


def spent_nano_usd(db: Db, agent_id: str, since: int, until: int) -> int:
    query = "SELECT SUM(cost_nano_usd) FROM usage WHERE agent_id = ? AND at BETWEEN ? AND ?"
    return scalar(db, query, agent_id, since, until) or 0


def reached_limit(db: Db, agent_id: str, since: int, until: int) -> bool:
    query = "SELECT 1 FROM limits_reached WHERE agent_id = ? AND at BETWEEN ? AND ?"
    return bool(scalar(db, query, agent_id, since, until))


def grouped(
    db: Db, by: Grouping, period: Period, agent_id: str | None, bounds: Bounds = UNBOUNDED
) -> dict[str, UsageTotal]:
    rows, values = _within(period, agent_id, bounds)
    order = "1" if by == "day" else "cost DESC, 2 DESC, 1"
    query = f"SELECT {_KEYS[by]}, {_SUMS} {rows} GROUP BY 1 ORDER BY {order}"
    return {key: _total(*sums) for key, *sums in db.execute(query, values)}


def total(db: Db, period: Period, agent_id: str | None, bounds: Bounds = UNBOUNDED) -> UsageTotal:
    rows, values = _within(period, agent_id, bounds)
    return _total(*db.execute(f"SELECT {_SUMS} {rows}", values).fetchone())


def _within(period: Period, agent_id: str | None, bounds: Bounds) -> tuple[str, list[object]]:
    where, values = bounds.narrow("usage", matching(agent_id=agent_id))
    return f"FROM usage WHERE at BETWEEN ? AND ? AND position BETWEEN ? AND ? AND {where}", [*period, *values]


def _total(*sums: Any) -> UsageTotal:
    *tokens, cost = sums
    given, made, read, written, unpriced = map(int, tokens)
    return UsageTotal(given, made, read, written, as_usd(cost if unpriced else cost or 0), unpriced)
