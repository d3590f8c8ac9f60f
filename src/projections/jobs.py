"""The jobs. A `Job` from here has text ids in `sql` and `error`."""

from itertools import starmap

import msgspec

from ..events.agent import AgentDeleted
from ..events.erasure import ConversationErasure
from ..events.job import JobEnded, JobStarted
from ..events.run import RunState
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from ..wire.jobs import Job
from ..wire.runs import Scope
from . import runs
from .view import View, scalar, to_json

view = View(
    {
        "jobs": """position INTEGER PRIMARY KEY, job_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            conversation_id TEXT NOT NULL, run_id TEXT NOT NULL, source_id TEXT NOT NULL, sql TEXT, path TEXT NOT NULL,
            scope TEXT NOT NULL, created_at BIGINT NOT NULL, status TEXT NOT NULL, row_count BIGINT, error TEXT,
            follow_up_run_id TEXT, UNIQUE (agent_id, conversation_id, position)"""
    },
    indexes=(
        "INDEX jobs_by_agent ON jobs (agent_id, position)",
        "INDEX jobs_running ON jobs (status) WHERE status = 'running'",
    ),
    texts=("jobs.sql", "jobs.error"),
)
_SELECT = """SELECT job_id, agent_id, conversation_id, run_id, source_id, sql, path, status, row_count, error,
    follow_up_run_id, created_at FROM jobs"""


@view.on(JobStarted)
def _started(db: Db, event: JobStarted, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'running', NULL, NULL, NULL)",
        (
            *(stamp.position, event.job_id, event.agent_id, event.conversation_id, event.run_id, event.source_id),
            *(event.sql, event.path, to_json(event.scope), stamp.at),
        ),
    )


@view.on(JobEnded)
def _ended(db: Db, event: JobEnded, stamp: Stamp) -> None:
    db.execute(
        "UPDATE jobs SET status = ?, row_count = ?, error = ?, follow_up_run_id = ? WHERE job_id = ?",
        (event.status, event.rows, event.error, event.follow_up_run_id, event.job_id),
    )


@view.on(ConversationErasure)
def _erased(db: Db, event: ConversationErasure, stamp: Stamp) -> None:
    """A job goes with the run that started it, whose words its query is."""
    erased = set(event.run_ids)
    for job in _where(db, "agent_id = ? AND conversation_id = ?", event.agent_id, event.conversation_id):
        if job.run_id in erased:
            db.execute("DELETE FROM jobs WHERE job_id = ?", (job.id,))


view.delete_on(AgentDeleted, "agent_id", "jobs")


def get(db: Db, job_id: str) -> Job:
    for job in _where(db, "job_id = ?", job_id):
        return job
    raise NotFound(f"There is no job {job_id!r}. See `turnlog job list AGENT`.")


def asker(db: Db, run: RunState) -> RunState:
    """The run itself or, for a follow-up, the run that asked for its export."""
    return runs.get(db, get(db, run.cause_id or "").run_id) if run.origin == "job" else run


def follow_up_scope(db: Db, job_id: str) -> Scope:
    return msgspec.json.decode(scalar(db, "SELECT scope FROM jobs WHERE job_id = ?", job_id), type=Scope)


def running(db: Db, agent_id: str | None = None) -> list[Job]:
    return [job for job in _where(db, "status = 'running'") if agent_id in (None, job.agent_id)]


def page(db: Db, agent_id: str, page: Page) -> tuple[list[Job], int]:
    found = _where(db, "agent_id = ? ORDER BY position DESC LIMIT ? OFFSET ?", agent_id, page.limit, page.offset)
    return found, scalar(db, "SELECT COUNT(*) FROM jobs WHERE agent_id = ?", agent_id)


def ids_between(db: Db, low: str, high: str) -> list[str]:
    return [job.id for job in _where(db, "job_id BETWEEN ? AND ? LIMIT 2", low, high)]


def _where(db: Db, condition: str, *values: object) -> list[Job]:
    return list(starmap(Job, db.execute(f"{_SELECT} WHERE {condition}", values)))
