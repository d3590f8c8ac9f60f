import re
from typing import Annotated, Literal
from uuid import UUID

from msgspec import UNSET, Meta, UnsetType

from .base import Body, Listing, Wire
from .conversations import SourceName
from .errors import InvalidRequest
from .runs import OWN_TOOLS, RunStatus, Scope

TriggerKind = Literal["interval", "cron"]
Seconds = Annotated[int, Meta(ge=1, le=10 * 366 * 86_400)]
Short = Annotated[str, Meta(max_length=200)]


class ScopeChoice(Body, frozen=True):
    """Without `tools`: the workspace tools, and the source tools if there are sources.

    An MCP tool is written `SERVER/TOOL`, and only the owner can name one.
    """

    tools: tuple[str, ...] | None = None
    source_ids: tuple[SourceName, ...] = ()

    def __post_init__(self) -> None:
        for name in self.tools or ():
            if name not in OWN_TOOLS and not (re.fullmatch(r"[\w-]{1,32}/.{1,128}", name) and name.isprintable()):
                raise InvalidRequest(
                    f"{name[:200]!r} is no tool. Use SERVER/TOOL for an MCP server's, or one of {', '.join(OWN_TOOLS)}."
                )


class NewTrigger(Body, frozen=True):
    kind: TriggerKind
    message: str
    interval_sec: Seconds | None = None
    cron_expr: Short | None = None
    timezone: Short | None = None
    scope: ScopeChoice | None = None
    source_id: SourceName | None = None
    conversation_id: UUID | None = None
    enabled: bool = True


class TriggerChanges(Body, frozen=True):
    """Fields left out stay as they are. `sourceId` replaces the scope's sources."""

    kind: TriggerKind | UnsetType = UNSET
    message: str | UnsetType = UNSET
    interval_sec: Seconds | UnsetType | None = UNSET
    cron_expr: Short | UnsetType | None = UNSET
    timezone: Short | UnsetType | None = UNSET
    scope: ScopeChoice | UnsetType | None = UNSET
    source_id: SourceName | UnsetType | None = UNSET
    conversation_id: UUID | UnsetType | None = UNSET
    enabled: bool | UnsetType = UNSET


class Occurrence(Wire, frozen=True):
    """One that was refused has a `reason` and no run."""

    due_at: int
    created_at: int
    run_id: str | None
    conversation_id: str | None
    status: RunStatus | Literal["refused", "erased"]
    reason: str | None


class Trigger(Wire, frozen=True):
    """`occurrences` are the newest few."""

    id: str
    agent_id: str
    kind: TriggerKind
    interval_sec: int | None
    cron_expr: str | None
    timezone: str | None
    message: str
    scope: Scope
    conversation_id: str | None
    enabled: bool
    next_at: int | None
    created_at: int
    occurrences: list[Occurrence]


class TriggerReply(Wire, frozen=True):
    trigger: Trigger


class TriggerList(Listing, frozen=True):
    triggers: list[Trigger]


class OccurrenceReply(Wire, frozen=True):
    occurrence: Occurrence


class OccurrenceList(Listing, frozen=True):
    occurrences: list[Occurrence]
