"""Search, resume, fork, erasure, import and export."""

from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta

from .base import Body, Listing, Wire
from .conversations import ExpectedSelection, Role

ExportFormat = Literal["pi", "md", "json"]


class Hit(Wire, frozen=True):
    """A match in a title has no `message_id` and no `role`."""

    agent_id: str
    conversation_id: str
    title: str
    message_id: str | None
    role: Role | None
    snippet: str


class HitList(Listing, frozen=True):
    hits: list[Hit]


class Select(Body, frozen=True):
    expected_selection: ExpectedSelection


class Fork(Body, frozen=True):
    """`messageId` is the last message to copy."""

    request_id: UUID
    expected_selection: ExpectedSelection
    message_id: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    title: str | None = None


class Clear(Body, frozen=True):
    confirm: bool = False


class Cleared(Wire, frozen=True):
    deleted_runs: int
