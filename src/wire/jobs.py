from typing import Literal

from .base import Listing, Wire

JobEnd = Literal["completed", "failed", "cancelled"]


class Job(Wire, frozen=True):
    """An export that `run_id` started."""

    id: str
    agent_id: str
    conversation_id: str
    run_id: str
    source_id: str
    sql: str | None
    path: str
    status: Literal["running", JobEnd]
    rows: int | None
    error: str | None
    follow_up_run_id: str | None
    created_at: int


class JobReply(Wire, frozen=True):
    job: Job


class JobList(Listing, frozen=True):
    jobs: list[Job]
