"""Running the jobs. One that a stop cut short begins again: it only reads, and its file appears in one step."""

import asyncio
import logging
from collections.abc import Iterator
from functools import partial

from ...events.agent import AgentDeleted
from ...events.base import SYSTEM
from ...events.job import JobEvent
from ...formats.rows import Heading, Row, start_csv
from ...projections import jobs as job_view
from ...projections import sources
from ...services.background import jobs
from ...services.runs import workspaces
from ...services.store import Store
from ...storage.workspaces.workspace import Workspace, WorkspaceError
from ...wire.errors import UNEXPECTED, TurnlogError
from ...wire.jobs import Job
from ...wire.limits import EXPORT_BYTES, EXPORT_SECONDS, size_text
from ..sources.query import SourceError
from ..sources.reading import read
from ..text import cut_end

logger = logging.getLogger(__name__)


async def keep_exporting(store: Store) -> None:
    """Have exactly the jobs that the log calls running under way, until cancelled."""
    tasks: dict[str, asyncio.Task[None]] = {}
    with store.watching((JobEvent, AgentDeleted)) as changed:
        try:
            while True:
                changed.clear()
                wanted = {job.id for job in job_view.running(store.db)}
                for job_id in tasks.keys() - wanted:
                    tasks.pop(job_id).cancel()
                for job_id in wanted - tasks.keys():
                    tasks[job_id] = asyncio.create_task(_run_job(store, jobs.get(store.db, job_id)))
                await changed.wait()
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)


async def _run_job(store: Store, job: Job) -> None:
    rows, error = None, None
    try:
        source = sources.get(store.db, store.home, job.agent_id, job.source_id)
        root = workspaces.root_of(store.db, store.home, job.agent_id, job.conversation_id)
        workspace = workspaces.of_run(store, job.run_id, root)
        rows = await read(source, store.home, job.sql or "", EXPORT_SECONDS, partial(_write, workspace, job))
    except (SourceError, WorkspaceError, TurnlogError) as failure:
        error = cut_end(str(failure), 2000)
    except Exception:
        logger.exception("Job %s failed", job.id)
        error = UNEXPECTED
    await store.write_patiently(SYSTEM, jobs.finish, job.id, rows, error)


def _write(workspace: Workspace, job: Job, headings: list[Heading], rows: Iterator[Row]) -> int:
    count = 0
    with workspace.replacing(job.path, job.id) as file:
        write_row = start_csv(file, headings)
        for count, row in enumerate(rows, 1):  # noqa: B007
            write_row(row)
            if file.tell() > EXPORT_BYTES:
                raise SourceError(f"The export passed {size_text(EXPORT_BYTES)}. Ask for less.")
    return count
