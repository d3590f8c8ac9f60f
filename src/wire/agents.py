from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from .base import Body, Listing, Wire
from .limits import MIB
from .teams import Slug

NO_MODEL = "none"


class Limits(Wire, frozen=True):
    steps: int = 24
    seconds: int = 600
    context_runs: int = 8
    context_messages: int = 40
    context_bytes: int = 24_000


class LimitChanges(Body, frozen=True):
    """The limits to set. Those left out stay as they are."""

    steps: Annotated[int, Meta(ge=1, le=1000)] | UnsetType = UNSET
    seconds: Annotated[int, Meta(ge=1, le=86_400)] | UnsetType = UNSET
    context_runs: Annotated[int, Meta(ge=0, le=1000)] | UnsetType = UNSET
    context_messages: Annotated[int, Meta(ge=0, le=10_000)] | UnsetType = UNSET
    context_bytes: Annotated[int, Meta(ge=0, le=16 * MIB)] | UnsetType = UNSET


class Agent(Wire, frozen=True):
    id: str
    name: str
    team_id: str
    model: str
    limits: Limits
    created_at: int
    instructions: str = ""


class NewAgent(Body, frozen=True):
    name: str
    team_id: Slug
    model: str | None = None
    instructions: str | None = None
    limits: LimitChanges | None = None


class AgentChanges(Body, frozen=True):
    """Fields left out stay as they are; null restores the default."""

    name: str | UnsetType = UNSET
    team_id: Slug | UnsetType = UNSET
    model: str | UnsetType | None = UNSET
    instructions: str | UnsetType | None = UNSET
    limits: LimitChanges | UnsetType | None = UNSET


class AgentReply(Wire, frozen=True):
    agent: Agent


class AgentList(Listing, frozen=True):
    agents: list[Agent]
