"""The runs, waiting, running and ended."""

from typing import Any

import msgspec

from ..events.agent import AgentDeleted, Workload
from ..events.erasure import ConversationErasure, ConversationRewritten
from ..events.run import (
    RunAbandoned,
    RunAccepted,
    RunQueued,
    RunReconciled,
    RunSettled,
    RunStarted,
    RunState,
    RunUncertain,
)
from ..events.usage import UsageRecorded, as_usd
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from ..wire.runs import Scope, Usage
from . import agents, leases
from .bounds import UNBOUNDED, Bounds
from .view import View, matching, scalar, to_json

view = View(
    {
        "runs": """position INTEGER PRIMARY KEY, run_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            conversation_id TEXT NOT NULL, origin TEXT NOT NULL, scope TEXT, status TEXT NOT NULL,
            created_at BIGINT NOT NULL, request_id TEXT, fingerprint TEXT, message TEXT, attachments TEXT,
            turn_index BIGINT, reason TEXT,
            steps INTEGER NOT NULL DEFAULT 0, input_tokens BIGINT NOT NULL DEFAULT 0,
            output_tokens BIGINT NOT NULL DEFAULT 0, span_start BIGINT, place_in_line BIGINT,
            cause_id TEXT, depth INTEGER NOT NULL, uncertain INTEGER NOT NULL DEFAULT 0, began_at BIGINT,
            model TEXT, cache_read_tokens BIGINT NOT NULL DEFAULT 0, cache_write_tokens BIGINT NOT NULL DEFAULT 0,
            cost_nano_usd BIGINT, continues TEXT,
            UNIQUE (agent_id, conversation_id, position)""",
        # So that repeating the request of an erased run does not run it again.
        "erased_requests": "agent_id TEXT NOT NULL, request_id TEXT NOT NULL, PRIMARY KEY (agent_id, request_id)",
    },
    indexes=(
        """INDEX runs_open ON runs (agent_id, status, place_in_line, conversation_id, origin, cause_id)
            WHERE place_in_line IS NOT NULL""",
        "INDEX runs_in_turn ON runs (conversation_id, turn_index) WHERE turn_index IS NOT NULL",
        "UNIQUE INDEX runs_by_request ON runs (agent_id, request_id) WHERE request_id IS NOT NULL",
    ),
    texts=("runs.fingerprint", "runs.message", "runs.attachments", "runs.reason"),
)
# The rest of a query about one Agent's open runs, which the index answers alone.
OPEN = "FROM runs INDEXED BY runs_open WHERE place_in_line IS NOT NULL AND agent_id = ?"
_BEHIND_A_PAUSE = f"""conversation_id IN (SELECT conversation_id {OPEN} AND status = 'paused')
    OR origin = 'schedule' AND cause_id IN (SELECT cause_id {OPEN} AND status = 'paused')"""
_HEAD_START = 2**62  # a run that continues a paused one has a place below 0, ahead of all others
_SELECT = """SELECT run_id, agent_id, conversation_id, origin, status, created_at, fingerprint, message, attachments,
    turn_index, reason, steps, span_start, cause_id, depth, uncertain, continues, scope,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_nano_usd FROM runs"""


@view.on(RunAccepted)
def _accepted(db: Db, event: RunAccepted, stamp: Stamp) -> None:
    db.execute(
        """INSERT INTO runs (position, run_id, agent_id, conversation_id, origin, scope, status, created_at,
            request_id, fingerprint, message, attachments, place_in_line, cause_id, depth)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(stamp.position, event.run_id, event.agent_id, event.conversation_id, event.origin),
            *(to_json(event.scope), "held" if event.held else "waiting", stamp.at, event.request_id),
            *(event.fingerprint, event.message, event.attachments, None if event.held else stamp.position),
            *(event.cause_id, event.depth),
        ),
    )
    if event.continues:
        db.execute("UPDATE runs SET place_in_line = NULL WHERE run_id = ?", (event.continues,))
        query = "UPDATE runs SET continues = ?, place_in_line = position - ? WHERE run_id = ?"
        db.execute(query, (event.continues, _HEAD_START, event.run_id))


@view.on(RunAbandoned)
def _abandoned(db: Db, event: RunAbandoned, stamp: Stamp) -> None:
    db.execute("UPDATE runs SET place_in_line = NULL WHERE run_id = ?", (event.run_id,))


@view.on(RunQueued)
def _queued(db: Db, event: RunQueued, stamp: Stamp) -> None:
    db.execute("UPDATE runs SET status = 'waiting', place_in_line = ? WHERE run_id = ?", (stamp.position, event.run_id))


@view.on(RunStarted)
def _started(db: Db, event: RunStarted, stamp: Stamp) -> None:
    db.execute(
        "UPDATE runs SET status = 'running', turn_index = ?, began_at = ?, model = ? WHERE run_id = ?",
        (event.turn_index, stamp.at, event.model, event.run_id),
    )


@view.on(UsageRecorded)
def _used(db: Db, event: UsageRecorded, stamp: Stamp) -> None:
    # One request of unknown price leaves the run's cost null.
    used = event.charge
    db.execute(
        """UPDATE runs SET input_tokens = input_tokens + ?, output_tokens = output_tokens + ?,
            cache_read_tokens = cache_read_tokens + ?, cache_write_tokens = cache_write_tokens + ?,
            cost_nano_usd = ? + CASE WHEN input_tokens + output_tokens = 0 THEN 0 ELSE cost_nano_usd END
            WHERE run_id = ?""",
        (
            *(used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens),
            *(used.cost_nano_usd, event.run_id),
        ),
    )


@view.on(RunSettled)
def _settled(db: Db, event: RunSettled, stamp: Stamp) -> None:
    # Once the transcript has the message, that is its only copy.
    start, usage = event.span.start if event.span else None, event.usage
    db.execute(
        """UPDATE runs SET status = ?, place_in_line = NULL, reason = ?, steps = ?, input_tokens = ?, output_tokens = ?,
            span_start = ?, attachments = NULL, message = CASE WHEN ? IS NULL THEN message END WHERE run_id = ?""",
        (event.kind, event.reason, event.steps, usage.input_tokens, usage.output_tokens, start, start, event.run_id),
    )
    if event.kind == "paused":  # it stays open until it is continued or abandoned
        db.execute("UPDATE runs SET place_in_line = position WHERE run_id = ?", (event.run_id,))


@view.on(RunUncertain)
def _marked_uncertain(db: Db, event: RunUncertain, stamp: Stamp) -> None:
    db.execute("UPDATE runs SET uncertain = 1, place_in_line = position WHERE run_id = ?", (event.run_id,))


@view.on(RunReconciled)
def _reconciled(db: Db, event: RunReconciled, stamp: Stamp) -> None:
    db.execute("UPDATE runs SET uncertain = 0, place_in_line = NULL WHERE run_id = ?", (event.run_id,))


@view.on(ConversationErasure)
def _erased(db: Db, event: ConversationErasure, stamp: Stamp) -> None:
    ids = [(run_id,) for run_id in event.run_ids]
    db.executemany(
        "INSERT INTO erased_requests SELECT agent_id, request_id FROM runs WHERE run_id = ? AND request_id IS NOT NULL",
        ids,
    )
    db.executemany("DELETE FROM runs WHERE run_id = ?", ids)


@view.on(ConversationRewritten)
def _rewritten(db: Db, event: ConversationRewritten, stamp: Stamp) -> None:
    for turn_index, kept in enumerate(event.kept):
        start = kept.span.start if kept.span else None
        db.execute("UPDATE runs SET turn_index = ?, span_start = ? WHERE run_id = ?", (turn_index, start, kept.run_id))


view.delete_on(AgentDeleted, "agent_id", "runs", "erased_requests")


def get(db: Db, run_id: str) -> RunState:
    for run in _where(db, "run_id = ?", run_id):
        return run
    raise NotFound(f"There is no run {run_id!r}. It may have been erased with its conversation.")


def by_request(db: Db, agent_id: str, request_id: str) -> RunState | None:
    return next(iter(_where(db, "agent_id = ? AND request_id = ?", agent_id, request_id)), None)


def was_erased(db: Db, agent_id: str, request_id: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM erased_requests WHERE agent_id = ? AND request_id = ?", agent_id, request_id))


def ids_in(db: Db, agent_id: str, conversation_id: str) -> list[str]:
    query = "SELECT run_id FROM runs WHERE agent_id = ? AND conversation_id = ? ORDER BY position"
    return [run_id for (run_id,) in db.execute(query, (agent_id, conversation_id))]


def open_of(db: Db, agent_id: str) -> list[RunState]:
    """The Agent's runs that are running, waiting, paused or uncertain, in arrival order."""
    return _where(db, f"position IN (SELECT position {OPEN}) ORDER BY place_in_line", agent_id)


def open_in(db: Db, agent_id: str, conversation_id: str) -> list[RunState]:
    where = f"position IN (SELECT position {OPEN} AND conversation_id = ?) ORDER BY place_in_line"
    return _where(db, where, agent_id, conversation_id)


def paused_in(db: Db, agent_id: str, conversation_id: str | None) -> str | None:
    """The id of the run whose held calls the conversation waits for."""
    query = f"SELECT run_id {OPEN} AND status = 'paused' AND conversation_id = ?"
    found: str | None = scalar(db, query, agent_id, conversation_id)
    return found


def was_abandoned(db: Db, run_id: str) -> bool:
    """Whether a run paused, and will not go on."""
    query = """SELECT 1 FROM runs AS p WHERE run_id = ? AND status = 'paused' AND place_in_line IS NULL AND NOT EXISTS (
        SELECT 1 FROM runs WHERE agent_id = p.agent_id AND conversation_id = p.conversation_id
        AND position > p.position AND continues = p.run_id)"""
    return bool(scalar(db, query, run_id))


def chain(db: Db, run: RunState) -> list[RunState]:
    """A run and the paused ones that it goes on from, oldest first."""
    found = [run]
    while found[0].continues and (earlier := _where(db, "run_id = ?", found[0].continues)):
        found[:0] = earlier
    return found


def all_open(db: Db) -> list[RunState]:
    return _where(db, "place_in_line IS NOT NULL ORDER BY agent_id, place_in_line")


def concurrency(db: Db, agent_id: str) -> int:
    return agents.get(db, agent_id).profile.limits.concurrency


def workload(db: Db, agent_id: str, leaving_out: tuple[str, ...] = ()) -> Workload:
    """That of the whole Agent, but for the runs whose origin is left out."""
    return _workload(db, agent_id, "The Agent", bool(leases.held(db, agent_id)), "origin NOT IN", leaving_out)


def workload_at(db: Db, agent_id: str, *conversation_ids: str | None) -> Workload:
    """What stands in the way of work on these conversations. At a concurrency of 1, everything does."""
    if concurrency(db, agent_id) > 1:
        return workload_in(db, agent_id, *conversation_ids)
    leased = leases.taking_slots(db, agent_id) or leases.held(db, agent_id).intersection(conversation_ids)
    return _workload(db, agent_id, "The Agent", bool(leased), "origin NOT IN", ())


def workload_in(db: Db, agent_id: str, *conversation_ids: str | None) -> Workload:
    """That of these conversations alone."""
    leased = not leases.held(db, agent_id).isdisjoint({None, *conversation_ids})
    return _workload(db, agent_id, "The conversation", leased, "conversation_id IN", conversation_ids)


def _workload(
    db: Db, agent_id: str, subject: str, leased: bool, condition: str, values: tuple[str | None, ...]
) -> Workload:
    among = f"{condition} ({', '.join('?' * len(values))})"
    query = f"SELECT status, COUNT(*) {OPEN} AND {among} GROUP BY status"
    counts = dict(db.execute(query, (agent_id, *values)))
    behind_pauses = f"SELECT COUNT(*) {OPEN} AND {among} AND status = 'waiting' AND ({_BEHIND_A_PAUSE})"
    return Workload(
        leased=leased or "running" in counts,
        waiting=counts.get("waiting", 0),
        uncertain=counts.get("interrupted", 0),
        running=counts.get("running", 0),
        concurrency=concurrency(db, agent_id),
        subject=subject,
        behind_pauses=scalar(db, behind_pauses, agent_id, *values, agent_id, agent_id) if "waiting" in counts else 0,
    )


def turns(db: Db, conversation_id: str, page: Page) -> list[RunState]:
    where = "conversation_id = ? AND turn_index IS NOT NULL ORDER BY turn_index LIMIT ? OFFSET ?"
    return _where(db, where, conversation_id, page.limit, page.offset)


def newest_turn(db: Db, conversation_id: str) -> RunState | None:
    where = "conversation_id = ? AND turn_index IS NOT NULL ORDER BY turn_index DESC LIMIT 1"
    return next(iter(_where(db, where, conversation_id)), None)


def page(
    db: Db,
    agent_id: str | None,
    status: str | None,
    origin: str | None,
    position: int,
    time: int,
    page: Page,
    bounds: Bounds = UNBOUNDED,
) -> tuple[list[str], int]:
    """The ids of the runs that were accepted from a position and a time on, newest first, and their number."""
    where, values = bounds.narrow("runs", matching(agent_id=agent_id, status=status, origin=origin))
    found, values = f"FROM runs WHERE {where} AND position >= ? AND created_at >= ?", [*values, position, time]
    rows = db.execute(
        f"SELECT run_id {found} ORDER BY position DESC LIMIT ? OFFSET ?", (*values, page.limit, page.offset)
    )
    return [run_id for (run_id,) in rows], scalar(db, f"SELECT COUNT(*) {found}", *values)


def ids_between(db: Db, low: str, high: str) -> list[str]:
    return [run.id for run in _where(db, "run_id BETWEEN ? AND ? LIMIT 2", low, high)]


def _where(db: Db, condition: str, *values: object) -> list[RunState]:
    return [_state(row) for row in db.execute(f"{_SELECT} WHERE {condition}", values)]


def _state(row: Any) -> RunState:
    *plain, scope, input_tokens, output_tokens, cache_read, cache_write, cost = row
    fields: tuple[Any, ...] = (
        *plain,
        scope and msgspec.json.decode(scope, type=Scope),
        Usage(input_tokens, output_tokens, cache_read, cache_write, as_usd(cost)),
    )
    return RunState(*fields)
