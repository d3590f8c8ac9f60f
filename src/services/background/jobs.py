"""Starting and ending exports."""

from uuid import uuid4

from msgspec.structs import replace

from ...events.job import JobEnded, JobStarted
from ...events.run import StoredScope
from ...projections import jobs, runs
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import Page
from ...wire.errors import AgentIdle, JobStateConflict, QueueFull, StorageUnavailable, TurnlogError
from ...wire.jobs import Job, JobEnd, JobList
from ...wire.limits import RUNNING_JOBS
from ...wire.runs import WORKSPACE_TOOLS, Input
from ..outbox import outbox
from ..runs import inputs
from ..runs.inputs import Submission


def start(tx: Transaction, run_id: str, source_id: str, sql: str, path: str) -> str:
    run, job_id = runs.get(tx.db, run_id), str(uuid4())
    if run.status != "running":
        raise AgentIdle("Only a running turn can start an export, and this one has ended.")
    if len(jobs.running(tx.db, run.agent_id)) >= RUNNING_JOBS:
        raise QueueFull(f"{RUNNING_JOBS} exports are already running for this Agent. Wait for one of them.")
    tools = tuple(tool for tool in WORKSPACE_TOOLS if run.scope is None or tool in run.scope.tools)
    started = JobStarted(
        job_id=job_id,
        agent_id=run.agent_id,
        conversation_id=run.conversation_id,
        run_id=run.id,
        source_id=source_id,
        sql=texts.put(tx.db, sql.encode()),
        path=path,
        scope=StoredScope(tools, source_ids=()),
    )
    tx.emit([started])
    return job_id


def finish(tx: Transaction, job_id: str, rows: int | None, error: str | None) -> None:
    """End a job and accept its follow-up in one transaction, so that there is exactly one."""
    for job in (job for job in jobs.running(tx.db) if job.id == job_id):
        news = f"failed: {error}" if error else f"is finished, with {rows} rows. Deliver it if it was asked for."
        given, scope = Input(f"[The export to {job.path} {news}]"), jobs.follow_up_scope(tx.db, job_id)
        request = Submission("job", given, conversation_id=job.conversation_id, scope=scope, cause_id=job_id)
        try:
            with tx.attempt():
                follow_up: str | None = inputs.admit(tx, job.agent_id, request)[0].id
        except StorageUnavailable:
            raise  # it may pass, so the whole command is tried again
        except TurnlogError as refusal:
            follow_up, error = None, f"{error or 'The file was written.'} Its follow-up could not run: {refusal}"
            outbox.announce(tx, job.agent_id, "text", f"The export to {job.path} needs attention. {error}")
        status: JobEnd = "failed" if error else "completed"
        tx.emit([JobEnded(job_id, job.agent_id, status, rows, texts.put_str(tx.db, error), follow_up)])


def cancel(tx: Transaction, job_id: str) -> Job:
    job = jobs.get(tx.db, job_id)
    if job.status == "running":
        tx.emit([JobEnded(job_id, job.agent_id, "cancelled", None, None, None)])
    elif job.status != "cancelled":
        raise JobStateConflict(f"This job has already {job.status}, so it cannot be cancelled.")
    return get(tx.db, job_id)


def cancel_all(tx: Transaction, agent_id: str | None = None) -> None:
    for job in jobs.running(tx.db, agent_id):
        cancel(tx, job.id)


def get(db: Db, job_id: str) -> Job:
    return _as_job(db, jobs.get(db, job_id))


def page(db: Db, agent_id: str, page: Page) -> JobList:
    found, total = jobs.page(db, agent_id, page)
    return JobList(total, page.limit, page.offset, [_as_job(db, job) for job in found])


def _as_job(db: Db, job: Job) -> Job:
    return replace(job, sql=texts.get_str(db, job.sql), error=texts.get_str(db, job.error))
