"""A job: an export that goes on after the run that started it."""

from typing import Literal

from .base import Event, FolderPath, Id, TextId
from .names import Names
from .run import StoredScope

JobEnd = Literal["completed", "failed", "cancelled"]


class JobEvent(Event, frozen=True):
    job_id: Id
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"job:{self.job_id}"


class JobStarted(JobEvent, frozen=True):
    """A run asked for a query's whole result as a CSV file. `scope` is that of the follow-up."""

    type = "job.started"
    conversation_id: Id
    run_id: Id
    source_id: Id
    sql: TextId
    path: FolderPath
    scope: StoredScope

    def sentence(self, names: Names) -> str:
        return f"Started exporting from {names.source(self.source_id)} to {self.path}."


class JobEnded(JobEvent, frozen=True):
    """An export ended. Unless it was cancelled, a follow-up run tells the Agent."""

    type = "job.ended"
    status: JobEnd
    rows: int | None
    error: TextId | None
    follow_up_run_id: Id | None

    def sentence(self, names: Names) -> str:
        return f"Ended the export to {names.earlier(JobStarted)[0].path}: {self.status}."
