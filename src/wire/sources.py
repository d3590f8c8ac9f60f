from typing import Annotated, Literal

from msgspec import Meta

from .agents import VariableName
from .base import Body, Listing, Wire

SourceKind = Literal["sqlite", "postgres"]


class Source(Wire, frozen=True):
    """A database that an Agent may read. `url_env` names the variable that holds a PostgreSQL URL."""

    id: str
    agent_id: str
    name: str
    kind: SourceKind
    path: str | None
    url_env: str | None
    created_at: int


class NewSource(Body, frozen=True):
    name: str
    kind: SourceKind
    path: Annotated[str, Meta(max_length=4096)] | None = None
    url_env: VariableName | None = None


class SourceReply(Wire, frozen=True):
    source: Source


class SourceList(Listing, frozen=True):
    sources: list[Source]
