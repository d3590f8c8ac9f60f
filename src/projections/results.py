"""The receipts. A query gives released results only, unless its name or its docstring says otherwise."""

from collections.abc import Iterator
from itertools import starmap

from ..events.result import ResultAccessed, ResultErased, ResultPublished, ResultReclaimed, ResultReleased
from ..events.team import TeamDeleted
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from ..wire.results import Result, ResultList
from . import agents
from .bounds import UNBOUNDED, Bounds
from .view import View, matching, scalar

_LISTED = "released_at IS NOT NULL AND deleted_at IS NULL"
_PRIVATE = "released_at IS NULL AND deleted_at IS NULL"

view = View(
    {
        "results": """position INTEGER PRIMARY KEY, result_id TEXT NOT NULL UNIQUE, team_id TEXT NOT NULL,
            agent_id TEXT NOT NULL, conversation_id TEXT NOT NULL, run_id TEXT NOT NULL, tool_call_id TEXT NOT NULL,
            name TEXT NOT NULL, mime_type TEXT NOT NULL, byte_length BIGINT NOT NULL, sha256 TEXT NOT NULL,
            created_at BIGINT NOT NULL, released_at BIGINT, deleted_at BIGINT, agent_name TEXT NOT NULL""",
        "result_counts": """team_id TEXT NOT NULL, agent_id TEXT NOT NULL, listed BIGINT NOT NULL,
            PRIMARY KEY (team_id, agent_id)""",
        "result_takers": """result_id TEXT NOT NULL, actor TEXT NOT NULL, team_id TEXT NOT NULL,
            PRIMARY KEY (result_id, actor)""",
    },
    indexes=(
        "INDEX results_by_run ON results (run_id)",
        "UNIQUE INDEX results_by_call ON results (conversation_id, tool_call_id)",
        f"INDEX results_private ON results (position) WHERE {_PRIVATE}",
        f"INDEX results_listed ON results (position) WHERE {_LISTED}",
        f"INDEX results_by_team ON results (team_id, position) WHERE {_LISTED}",
        f"INDEX results_by_agent ON results (agent_id, position) WHERE {_LISTED}",
    ),
)
_SELECT = """SELECT result_id, team_id, agent_id, conversation_id, tool_call_id, name, mime_type, byte_length, sha256,
    created_at, released_at, deleted_at, agent_name FROM results"""


@view.on(ResultPublished)
def _published(db: Db, event: ResultPublished, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?)",
        (
            *(stamp.position, event.result_id, event.team_id, event.agent_id, event.conversation_id, event.run_id),
            *(event.tool_call_id, event.name, event.mime_type, event.byte_length, event.sha256, stamp.at),
            agents.name(db, event.agent_id),
        ),
    )


@view.on(ResultReleased)
def _released(db: Db, event: ResultReleased, stamp: Stamp) -> None:
    db.execute("UPDATE results SET released_at = ? WHERE result_id = ?", (stamp.at, event.result_id))
    _count(db, event.result_id, 1)


@view.on(ResultAccessed)
def _accessed(db: Db, event: ResultAccessed, stamp: Stamp) -> None:
    query = "INSERT INTO result_takers SELECT result_id, ?, team_id FROM results WHERE result_id = ?"
    db.execute(query, (stamp.actor, event.result_id))


@view.on(ResultErased)
def _erased(db: Db, event: ResultErased, stamp: Stamp) -> None:
    db.execute("UPDATE results SET deleted_at = ? WHERE result_id = ?", (stamp.at, event.result_id))
    _count(db, event.result_id, -1)


@view.on(ResultReclaimed)
def _reclaimed(db: Db, event: ResultReclaimed, stamp: Stamp) -> None:
    db.execute("UPDATE results SET deleted_at = ? WHERE result_id = ?", (stamp.at, event.result_id))


view.delete_on(TeamDeleted, "team_id", "results", "result_counts", "result_takers")


def _count(db: Db, result_id: str, change: int) -> None:
    db.execute(
        """INSERT INTO result_counts SELECT team_id, agent_id, ? FROM results WHERE result_id = ?
            ON CONFLICT (team_id, agent_id) DO UPDATE SET listed = result_counts.listed + excluded.listed""",
        (change, result_id),
    )


def find(db: Db, result_id: str) -> Result | None:
    return next(iter(_released_where(db, "result_id = ?", result_id)), None)


def get(db: Db, result_id: str) -> Result:
    if result := find(db, result_id):
        return result
    raise NotFound(f"There is no result {result_id!r}. See `turnlog result list`.")


def page(db: Db, team_id: str | None, agent_id: str | None, page: Page, bounds: Bounds = UNBOUNDED) -> ResultList:
    where, values = bounds.narrow("results", matching(team_id=team_id, agent_id=agent_id))
    counted = f"COUNT(*) FROM results WHERE {_LISTED} AND" if bounds.user else "SUM(listed) FROM result_counts WHERE"
    total = scalar(db, f"SELECT {counted} {where}", *values) or 0
    newest = f"deleted_at IS NULL AND {where} ORDER BY position DESC LIMIT ? OFFSET ?"
    return ResultList(total, page.limit, page.offset, _released_where(db, newest, *values, page.limit, page.offset))


def bytes_stored_at(db: Db, at: int) -> int:
    """Private ones too."""
    query = "SELECT SUM(byte_length) FROM results WHERE created_at < ?1 AND (deleted_at IS NULL OR deleted_at >= ?1)"
    return scalar(db, query, at) or 0


def was_taken_by(db: Db, result_id: str, actor: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM result_takers WHERE result_id = ? AND actor = ?", result_id, actor))


def run_is_kept(db: Db, result_id: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM results JOIN runs USING (run_id) WHERE result_id = ?", result_id))


def span_start(db: Db, result_id: str) -> int | None:
    """Where its run lies in the transcript, once that has ended and while it is kept."""
    query = "SELECT span_start FROM results JOIN runs USING (run_id) WHERE result_id = ?"
    found: int | None = scalar(db, query, result_id)
    return found


def ids_of_run(db: Db, run_id: str) -> list[str]:
    return [result.id for result in _released_where(db, "run_id = ? ORDER BY position", run_id)]


def ids_between(db: Db, low: str, high: str) -> list[str]:
    return [result.id for result in _released_where(db, "result_id BETWEEN ? AND ? LIMIT 2", low, high)]


def stored_ids_of_team(db: Db, team_id: str) -> list[str]:
    """Those that still have bytes, private ones too."""
    query = "SELECT result_id FROM results WHERE team_id = ? AND deleted_at IS NULL"
    return [result_id for (result_id,) in db.execute(query, (team_id,))]


def stored(db: Db) -> Iterator[Result]:
    """All that have bytes, private ones too."""
    return starmap(Result, db.execute(f"{_SELECT} WHERE deleted_at IS NULL ORDER BY position"))


def is_stored(db: Db, result_id: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM results WHERE result_id = ? AND deleted_at IS NULL", result_id))


def count_stored(db: Db) -> int:
    return int(scalar(db, "SELECT COUNT(*) FROM results WHERE deleted_at IS NULL"))


def get_even_if_private(db: Db, result_id: str) -> Result:
    return Result(*db.execute(f"{_SELECT} WHERE result_id = ?", (result_id,)).fetchone())


def of_call(db: Db, conversation_id: str, tool_call_id: str) -> Result | None:
    """What a tool call has published, private or deleted as it may be."""
    row = db.execute(
        f"{_SELECT} WHERE conversation_id = ? AND tool_call_id = ?", (conversation_id, tool_call_id)
    ).fetchone()
    return Result(*row) if row else None


def abandoned(db: Db, run_id: str | None = None, result_id: str | None = None) -> list[tuple[str, str]]:
    """The private results whose run and approval have ended, each with that approval's id."""
    where, values = matching(**{"results.run_id": run_id, "result_id": result_id})
    query = f"""SELECT result_id, approval_id FROM results CROSS JOIN approvals USING (result_id)
        WHERE {_PRIVATE} AND {where} AND status IN ('denied', 'cancelled', 'expired')
        AND NOT EXISTS (SELECT 1 FROM runs WHERE run_id = results.run_id AND status = 'running')"""
    return db.execute(query, values).fetchall()


def _released_where(db: Db, condition: str, *values: object) -> list[Result]:
    return list(starmap(Result, db.execute(f"{_SELECT} WHERE released_at IS NOT NULL AND {condition}", values)))
