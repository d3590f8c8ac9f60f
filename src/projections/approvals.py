"""The one queue of approvals."""

from itertools import starmap

from ..events.agent import AgentDeleted
from ..events.approval import (
    CLOCK_SLACK_MILLISECONDS,
    ApprovalRequested,
    ApprovalRetimed,
    Hold,
    ToolStarted,
    Transition,
    status_after,
)
from ..events.erasure import ConversationErasure
from ..events.run import RunAccepted
from ..events.team import TeamDeleted
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.approvals import ApprovalStatus
from ..wire.base import Page
from ..wire.errors import NotFound
from .bounds import UNBOUNDED, Bounds
from .view import View, matching, scalar, to_json

view = View(
    {
        "approvals": """position INTEGER PRIMARY KEY, approval_id TEXT NOT NULL UNIQUE, team_id TEXT NOT NULL,
            agent_id TEXT NOT NULL, conversation_id TEXT NOT NULL, run_id TEXT NOT NULL, attempt_kind TEXT NOT NULL,
            payload_kind TEXT NOT NULL, result_id TEXT, sender_id TEXT, expires_at BIGINT NOT NULL,
            created_at BIGINT NOT NULL, status TEXT NOT NULL, decided_at BIGINT, decided_by TEXT, reason TEXT,
            error TEXT, chat_id BIGINT, life BIGINT NOT NULL, call_id TEXT, tool_name TEXT, tool_server TEXT,
            arguments TEXT, continued_run_id TEXT, started INTEGER NOT NULL DEFAULT 0,
            UNIQUE (agent_id, conversation_id, position)""",
        "approval_counts": "team_id TEXT NOT NULL, status TEXT NOT NULL, total BIGINT, PRIMARY KEY (team_id, status)",
    },
    indexes=(
        "INDEX approvals_by_status ON approvals (status, position)",
        "INDEX approvals_by_result ON approvals (result_id) WHERE result_id IS NOT NULL",
        "INDEX approvals_by_run ON approvals (run_id)",
        "INDEX approvals_by_call ON approvals (call_id) WHERE call_id IS NOT NULL",
    ),
    texts=("approvals.reason", "approvals.error", "approvals.arguments"),
)
_SELECT = """SELECT approval_id, team_id, agent_id, conversation_id, run_id, attempt_kind, payload_kind, status,
    expires_at, created_at, decided_at, decided_by, reason, error, result_id, sender_id, chat_id, life,
    call_id, tool_name, tool_server, arguments, continued_run_id, started FROM approvals"""
_INPUT = "payload_kind IN ('input', 'message')"


@view.on(ApprovalRequested)
def _requested(db: Db, event: ApprovalRequested, stamp: Stamp) -> None:
    call = event.tool
    db.execute(
        """INSERT INTO approvals VALUES
            (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'pending', NULL, NULL, NULL, NULL, ?, ?, ?, ?, ?, ?, NULL, 0)""",
        (
            *(stamp.position, event.approval_id, event.team_id, event.agent_id, event.conversation_id, event.run_id),
            *(event.attempt_kind, event.payload_kind, event.result_id, event.sender_id, event.expires_at, stamp.at),
            *(event.chat_id, event.expires_at - stamp.at),
            *((call.call_id, call.name, call.server, call.arguments) if call else (None,) * 4),
        ),
    )
    _count(db, event.approval_id, 1)


@view.on(ApprovalRetimed)
def _retimed(db: Db, event: ApprovalRetimed, stamp: Stamp) -> None:
    db.execute("UPDATE approvals SET expires_at = ? WHERE approval_id = ?", (event.expires_at, event.approval_id))


@view.on(Transition)
def _advanced(db: Db, event: Transition, stamp: Stamp) -> None:
    _count(db, event.approval_id, -1)
    if event.before == "pending":
        db.execute(
            "UPDATE approvals SET status = ?, reason = ?, decided_at = ?, decided_by = ? WHERE approval_id = ?",
            (status_after(event), event.reason, stamp.at, stamp.actor, event.approval_id),
        )
    else:
        db.execute(
            "UPDATE approvals SET status = ?, error = ? WHERE approval_id = ?",
            (status_after(event), event.reason, event.approval_id),
        )
    _count(db, event.approval_id, 1)


@view.on(RunAccepted)
def _continued(db: Db, event: RunAccepted, stamp: Stamp) -> None:
    if event.continues:
        db.execute(
            """UPDATE approvals SET continued_run_id = ?
                WHERE agent_id = ? AND conversation_id = ? AND run_id = ? AND payload_kind = 'tool'""",
            (event.run_id, event.agent_id, event.conversation_id, event.continues),
        )


@view.on(ToolStarted)
def _started(db: Db, event: ToolStarted, stamp: Stamp) -> None:
    db.execute("UPDATE approvals SET started = 1 WHERE approval_id = ?", (event.approval_id,))


@view.on(ConversationErasure)
def _erased(db: Db, event: ConversationErasure, stamp: Stamp) -> None:
    """The decision stays. The reason for it may quote what is erased. A call's words go with its run."""
    db.execute(
        """UPDATE approvals SET reason = NULL, arguments = NULL WHERE agent_id = ? AND conversation_id = ?
            AND (payload_kind != 'tool' OR run_id IN (SELECT value FROM json_each(?)))""",
        (event.agent_id, event.conversation_id, to_json(event.run_ids)),
    )


@view.on(AgentDeleted)
def _agent_deleted(db: Db, event: AgentDeleted, stamp: Stamp) -> None:
    db.execute("UPDATE approvals SET reason = NULL, arguments = NULL WHERE agent_id = ?", (event.agent_id,))


view.delete_on(TeamDeleted, "team_id", "approvals", "approval_counts")


def _count(db: Db, approval_id: str, change: int) -> None:
    db.execute(
        """INSERT INTO approval_counts SELECT team_id, status, ? FROM approvals WHERE approval_id = ?
            ON CONFLICT (team_id, status) DO UPDATE SET total = approval_counts.total + excluded.total""",
        (change, approval_id),
    )


def get(db: Db, approval_id: str) -> Hold:
    for hold in _where(db, "approval_id = ?", approval_id):
        return hold
    raise NotFound(f"There is no approval {approval_id!r}. See `turnlog approval list`.")


def of_result(db: Db, result_id: str) -> Hold | None:
    return next(iter(_where(db, "result_id = ?", result_id)), None)


def of_input(db: Db, run_id: str) -> Hold | None:
    return next(iter(_where(db, f"{_INPUT} AND run_id = ?", run_id)), None)


def calls_of(db: Db, run_id: str) -> list[Hold]:
    """The calls that a run paused for, in the order of its reply."""
    return _where(db, "payload_kind = 'tool' AND run_id = ? ORDER BY position", run_id)


def of_call(db: Db, call_id: str | None) -> list[Hold]:
    return _where(db, "call_id = ?", call_id)


def newly_denied_files(db: Db, agent_id: str, conversation_id: str, most: int) -> list[Hold]:
    """Newest first, those that were denied since the conversation's last completed run began."""
    began = """SELECT began_at FROM runs WHERE agent_id = ?1 AND conversation_id = ?2 AND status = 'completed'
        ORDER BY position DESC LIMIT 1"""
    denied = f"""agent_id = ?1 AND conversation_id = ?2 AND +status = 'denied' AND +result_id IS NOT NULL
        AND EXISTS (SELECT 1 FROM runs WHERE run_id = approvals.run_id)
        AND decided_at >= COALESCE(({began}), 0) ORDER BY position DESC LIMIT ?3"""
    return _where(db, denied, agent_id, conversation_id, most)


def in_status(db: Db, status: ApprovalStatus) -> list[Hold]:
    return _where(db, "status = ? ORDER BY position", status)


def inputs_pending(db: Db, agent_id: str) -> int:
    return len(_where(db, f"status = 'pending' AND {_INPUT} AND agent_id = ?", agent_id))


def next_expiry(db: Db, now: int) -> int | None:
    """A hold with more than its whole life ahead of it was timed by a wrong clock, and needs a look at once."""
    query = """SELECT MIN(CASE WHEN expires_at - life > ? THEN ? ELSE expires_at END)
        FROM approvals WHERE status = 'pending'"""
    found: int | None = scalar(db, query, now + CLOCK_SLACK_MILLISECONDS, now)
    return found


def count(db: Db, status: ApprovalStatus | None, team_id: str | None) -> int:
    where, values = matching(status=status, team_id=team_id)
    return scalar(db, f"SELECT SUM(total) FROM approval_counts WHERE {where}", *values) or 0


def page(
    db: Db,
    status: ApprovalStatus | None,
    team_id: str | None,
    result_id: str | None,
    page: Page,
    bounds: Bounds = UNBOUNDED,
) -> tuple[list[Hold], int]:
    where, values = bounds.narrow("approvals", matching(status=status, team_id=team_id, result_id=result_id))
    if result_id or bounds != UNBOUNDED:
        total = scalar(db, f"SELECT COUNT(*) FROM approvals WHERE {where}", *values)
    else:
        total = count(db, status, team_id)
    return _where(db, f"{where} ORDER BY position DESC LIMIT ? OFFSET ?", *values, page.limit, page.offset), total


def ids_between(db: Db, low: str, high: str) -> list[str]:
    return [hold.id for hold in _where(db, "approval_id BETWEEN ? AND ? LIMIT 2", low, high)]


def _where(db: Db, condition: str, *values: object) -> list[Hold]:
    return list(starmap(Hold, db.execute(f"{_SELECT} WHERE {condition}", values)))
