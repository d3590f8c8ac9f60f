import math
import re
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from .base import Body, Count, Listing, Wire
from .errors import InvalidRequest
from .limits import CONCURRENT_RUNS, MIB
from .teams import Slug

NO_MODEL = "none"
PROGRAM = "command"  # stands where a model's name would, for an Agent that has a command

# What anyone but the owner sees of a command or an address, either of which may hold a key.
HIDDEN_COMMAND = ("[hidden]",)
HIDDEN_URL = "https://hidden.invalid/"

# `${NAME}` is filled from the daemon's environment, and `$${` stands for `${`.
PLACEHOLDER = re.compile(r"\$\$\{|\$\{(?P<name>[A-Za-z_][A-Za-z0-9_]*)\}")
MCP_URL = r"^https?://[^\s/@]+(/\S*)?$(?!\n)"

VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,127}$(?!\n)")]
Argv = Annotated[tuple[Annotated[str, Meta(pattern=r"^[^\x00]*$")], ...], Meta(min_length=1)]
ToolPatterns = Annotated[tuple[Annotated[str, Meta(max_length=128)], ...], Meta(max_length=256)]
Stdin = Literal["message", "prompt"]


class McpServer(Body, frozen=True):
    """Either a program or an address. `env` names the daemon's variables that it gets, never their values."""

    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,32}$(?!\n)")]
    command: Argv | None = None
    url: str | None = None
    env: tuple[VariableName, ...] = ()

    def __post_init__(self) -> None:
        if (self.command is None) == (self.url is None):
            raise InvalidRequest(f"The MCP server {self.name!r} needs either `command` or `url`.")
        if self.url is not None and not (re.match(MCP_URL, self.url) or PLACEHOLDER.match(self.url)):
            raise InvalidRequest(f"The `url` of {self.name!r} must be an http(s) address with no login, or ${{NAME}}.")
        if self.url and len(self.env) > 1:
            raise InvalidRequest(f"With a `url`, the `env` of {self.name!r} may name one variable: its bearer token.")


class Limits(Wire, frozen=True):
    steps: int = 24
    seconds: int = 600
    context_runs: int = 8
    context_messages: int = 40
    context_bytes: int = 24_000
    daily_cost_usd: float | None = None
    concurrency: int = 1


class LimitChanges(Body, frozen=True):
    """The limits to set. Those left out stay as they are."""

    steps: Annotated[int, Meta(ge=1, le=1000)] | UnsetType = UNSET
    seconds: Annotated[int, Meta(ge=1, le=86_400)] | UnsetType = UNSET
    context_runs: Annotated[int, Meta(ge=0, le=1000)] | UnsetType = UNSET
    context_messages: Annotated[int, Meta(ge=0, le=10_000)] | UnsetType = UNSET
    context_bytes: Annotated[int, Meta(ge=0, le=16 * MIB)] | UnsetType = UNSET
    daily_cost_usd: Annotated[float, Meta(ge=0, le=1_000_000)] | UnsetType | None = UNSET
    concurrency: Annotated[int, Meta(ge=1, le=CONCURRENT_RUNS)] | UnsetType = UNSET

    def __post_init__(self) -> None:
        # JSON would carry it as null, which lifts the limit.
        if isinstance(self.daily_cost_usd, float) and not math.isfinite(self.daily_cost_usd):
            raise InvalidRequest("The daily limit must be a number of US dollars.")


class Agent(Wire, frozen=True):
    id: str
    name: str
    team_id: str
    model: str
    limits: Limits
    created_at: int
    instructions: str = ""
    command: tuple[str, ...] | None = None
    stdin: Stdin = "message"
    env: tuple[str, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()
    damaged: bool = False  # the fields from `instructions` on could not be read, so the Agent does not run
    confined: bool = True
    hold_tools: tuple[str, ...] | None = None  # null holds the MCP tools that their server marks as destructive
    revision: int = 1  # grows with every change of these settings


def answerer(model: str, command: tuple[str, ...] | None) -> str:
    """What answers an Agent's messages. A command takes the place of its model."""
    return PROGRAM if command else model


class NewAgent(Body, frozen=True):
    name: str
    team_id: Slug
    model: str | None = None
    instructions: str | None = None
    limits: LimitChanges | None = None
    command: Argv | None = None
    stdin: Stdin | None = None
    env: tuple[VariableName, ...] | None = None
    mcp_servers: tuple[McpServer, ...] | None = None
    confined: bool | None = None
    hold_tools: ToolPatterns | None = None


class AgentChanges(Body, frozen=True):
    """Fields left out stay as they are; null restores the default. A stale `expectedRevision` changes nothing."""

    name: str | UnsetType = UNSET
    team_id: Slug | UnsetType = UNSET
    model: str | UnsetType | None = UNSET
    instructions: str | UnsetType | None = UNSET
    limits: LimitChanges | UnsetType | None = UNSET
    command: Argv | UnsetType | None = UNSET
    stdin: Stdin | UnsetType | None = UNSET
    env: tuple[VariableName, ...] | UnsetType | None = UNSET
    mcp_servers: tuple[McpServer, ...] | UnsetType | None = UNSET
    confined: bool | UnsetType | None = UNSET
    hold_tools: ToolPatterns | UnsetType | None = UNSET
    expected_revision: Count | None = None


class AgentReply(Wire, frozen=True):
    agent: Agent


class AgentList(Listing, frozen=True):
    agents: list[Agent]
