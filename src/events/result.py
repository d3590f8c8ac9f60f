"""A result: a delivered file. It is private until released, and its bytes never change."""

from typing import Literal

from ..wire.errors import PublicationConflict, QuotaExceeded
from ..wire.limits import size_text
from ..wire.results import Quota, Result
from .base import Event, Id, Name, Sha256
from .names import Names

Access = Literal["download", "preview"]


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
    policy_revision: int
    name: Name
    mime_type: Name
    byte_length: int
    sha256: Sha256

    def sentence(self, names: Names) -> str:
        file = f"{names.result(self.result_id)}, {size_text(self.byte_length)}"
        return f"Captured {file}, in {names.conversation(self.conversation_id)}."


class ResultReleased(ResultEvent, frozen=True):
    """A result became visible to the owner and their devices."""

    type = "result.released"

    def sentence(self, names: Names) -> str:
        return f"Released {names.result(self.result_id)}."


class ResultAccessed(ResultEvent, frozen=True):
    """A credential, the actor, was given a result for the first time. Its later downloads and previews add nothing."""

    type = "result.accessed"
    how: Access

    def sentence(self, names: Names) -> str:
        return f"{'Downloaded' if self.how == 'download' else 'Previewed'} {names.result(self.result_id)}."


class ResultErased(ResultEvent, frozen=True):
    """A released result's bytes were deleted. Its receipt stays."""

    type = "result.deleted"

    def sentence(self, names: Names) -> str:
        return f"Deleted {names.result(self.result_id)}."


class ResultReclaimed(ResultEvent, frozen=True):
    """The bytes of a result that was never released were freed. A tombstone stays."""

    type = "result.reclaimed"

    def sentence(self, names: Names) -> str:
        return f"Erased {names.result(self.result_id)}, which was never released."


def require_repeatable(earlier: Result, sha256: str, *, awaited: bool) -> None:
    if earlier.deleted_at is not None or (earlier.released_at is None and not awaited):
        raise PublicationConflict("This call's file was deleted or not approved. Deliver it with a new call.")
    if sha256 != earlier.sha256:
        raise PublicationConflict("This call has already delivered other bytes. Deliver these with a new call.")


def require_room(quota: Quota, byte_length: int) -> None:
    if quota.used_bytes + byte_length > quota.limit_bytes:
        raise QuotaExceeded(
            f"There is no room for {size_text(byte_length)}: results use {size_text(quota.used_bytes)} of the "
            f"{size_text(quota.limit_bytes)} quota. The owner can free space with `turnlog result rm`, or by denying "
            "held files, or raise TURNLOG_QUOTA_BYTES."
        )


def delete(result: Result) -> list[Event]:
    return [] if result.deleted_at is not None else [ResultErased(result.id)]
