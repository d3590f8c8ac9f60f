"""A result: a delivered file. It is private until released, and its bytes never change."""

from ..wire.results import Result
from .base import Event, Id, Name, Sha256


class ResultEvent(Event, frozen=True):
    result_id: Id

    @property
    def stream(self) -> str:
        return f"result:{self.result_id}"


class ResultPublished(ResultEvent, frozen=True):
    """A run's tool call captured a file."""

    type = "result.published"
    team_id: Id
    agent_id: Id
    conversation_id: Id
    run_id: Id
    tool_call_id: Id
    name: Name
    mime_type: Name
    byte_length: int
    sha256: Sha256


class ResultReleased(ResultEvent, frozen=True):
    """A result became visible to the owner and their devices."""

    type = "result.released"


class ResultErased(ResultEvent, frozen=True):
    """A released result's bytes were deleted. Its receipt stays."""

    type = "result.deleted"


def delete(result: Result) -> list[Event]:
    return [] if result.deleted_at is not None else [ResultErased(result.id)]
