"""What a run is given, and the two ways to change that."""

from .agents import Limits
from .base import Body, Count, Wire
from .conversations import ExpectedSelection, Role, ToolCall


class ContextMessage(Wire, frozen=True, omit_defaults=True):
    role: Role
    content: str
    bytes: int
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None


class ContextSizes(Wire, frozen=True):
    runs: int
    messages: int
    bytes: int
    instruction_bytes: int


class RunContext(Wire, frozen=True):
    """`omitted` says that earlier messages did not fit. `tools` lacks those of MCP servers."""

    conversation_id: str
    instructions: str
    messages: list[ContextMessage]
    tools: list[str]
    omitted: bool
    sizes: ContextSizes
    limits: Limits


class Compact(Body, frozen=True):
    expected_selection: ExpectedSelection
    custom_instructions: str | None = None


class Truncate(Body, frozen=True):
    expected_selection: ExpectedSelection
    keep_count: Count


class Truncated(Wire, frozen=True):
    """How many messages the history showed, and shows now."""

    before: int
    after: int


class Compacted(Truncated, frozen=True):
    summary: str
