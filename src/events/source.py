"""A source: a database that an Agent may read."""

from typing import Literal

from ..wire.errors import SourceConflict
from .base import Event, FolderPath, Id, Name
from .names import Names

SourceKind = Literal["sqlite", "postgres"]


class SourceEvent(Event, frozen=True):
    source_id: Id
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"source:{self.source_id}"


class SourceAdded(SourceEvent, frozen=True):
    """An Agent may now read a database. A `path` inside the home is relative to it."""

    type = "source.added"
    name: Name
    kind: SourceKind
    path: FolderPath | None
    url_env: Name | None

    def sentence(self, names: Names) -> str:
        return f"Let {names.agent(self.agent_id)} read the {self.kind} source {self.name}."


class SourceRemoved(SourceEvent, frozen=True):
    """An Agent may no longer read a database. Conversations pinned to it get no other."""

    type = "source.removed"

    def sentence(self, names: Names) -> str:
        return f"Took source {names.source(self.source_id)} from {names.agent(self.agent_id)}."


def needs_pinning(pinned: str | None, wanted: str, *, has_runs: bool) -> bool:
    if pinned not in (None, wanted):
        raise SourceConflict("This conversation is pinned to another source. Start a new one for this source.")
    if pinned is None and has_runs:
        raise SourceConflict("This conversation began without a source, so it cannot be pinned. Start a new one.")
    return pinned is None
