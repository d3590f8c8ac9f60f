"""Running the jobs. One that a stop cut short begins again: it only reads, and its file appears in one step."""

import asyncio
import codecs
import csv
import logging
import re
from collections.abc import Iterator
from functools import partial

from ...events.agent import AgentDeleted
from ...events.base import SYSTEM
from ...events.job import JobEvent
from ...projections import jobs as job_view
from ...projections import sources, teams
from ...services.background import jobs
from ...services.runs import workspaces
from ...services.store import Store
from ...storage.workspace import Workspace, WorkspaceError
from ...wire.errors import UNEXPECTED, TurnlogError
from ...wire.jobs import Job
from ...wire.limits import EXPORT_BYTES, EXPORT_SECONDS, size_text
from ..sources.query import Row, SourceError, Value, blob_as_hex
from ..sources.reading import read
from ..text import cut_end

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBER = re.compile(r"-[0-9]+\.[0-9]+|-[0-9]+")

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
        workspace = workspaces.of_run(store, job.run_id, teams.workspace_of(store.db, store.home, job.agent_id))
        rows = await read(source, store.home, job.sql or "", EXPORT_SECONDS, partial(_write, workspace, job))
    except (SourceError, WorkspaceError, TurnlogError) as failure:
        error = cut_end(str(failure), 2000)
    except Exception:
        logger.exception("Job %s failed", job.id)
        error = UNEXPECTED
    await store.write_patiently(SYSTEM, jobs.finish, job.id, rows, error)


def _write(workspace: Workspace, job: Job, columns: list[str], rows: Iterator[Row]) -> int:
    count = 0
    with workspace.replacing(job.path, job.id) as file:
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file))  # without the mark, Excel garbles accents
        writer.writerow(map(_csv_cell, columns))
        for count, row in enumerate(rows, 1):  # noqa: B007
            writer.writerow(map(_csv_cell, row))
            if file.tell() > EXPORT_BYTES:
                raise SourceError(f"The export passed {size_text(EXPORT_BYTES)}. Ask for less.")
    return count


def _csv_cell(value: Value) -> object:
    """A spreadsheet shows what follows an apostrophe as text. A decimal comes as a string, and stays a number."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return blob_as_hex(value)
