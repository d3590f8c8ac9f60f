"""Turns that an outside agent ran. Messages have the shape, and so the spelling, of OpenAI's chat messages."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from .base import Body, Count, Wire
from .conversations import Conversation, Key
from .errors import InvalidRequest
from .runs import RequestId

Tokens = Annotated[int, Meta(ge=0, le=10**10)]
ModelName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:/@+-]{0,199}$(?!\n)")]


class _Chat(msgspec.Struct, frozen=True, omit_defaults=True):
    """Unknown fields are ignored, since every SDK adds some."""


class ChatFunction(_Chat, frozen=True):
    name: str
    arguments: str = "{}"


class ChatToolCall(_Chat, frozen=True, omit_defaults=False):
    id: str
    function: ChatFunction
    type: Literal["function"] = "function"


class ChatMessage(_Chat, frozen=True):
    """`item` is any JSON of yours. turnlog keeps it with the message, never looks inside, and gives it back."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[dict[str, Any]] | None = None
    name: str | None = None
    refusal: str | None = None
    tool_calls: list[ChatToolCall] | None = None
    tool_call_id: str | None = None
    item: Any = None

    def __post_init__(self) -> None:
        if self.role == "tool" and not self.tool_call_id:
            raise InvalidRequest("A tool's message needs the tool_call_id of the call that it answers.")
        if self.tool_calls and self.role != "assistant":
            raise InvalidRequest(
                f"Only an assistant's message can have tool_calls, and this one's role is {self.role}."
            )


class RecordedUsage(Body, frozen=True, omit_defaults=True):
    """`inputTokens` includes the cached ones. Without `costUsd`, the turn is priced by its model."""

    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    cache_read_tokens: Tokens = 0
    cache_write_tokens: Tokens = 0
    cost_usd: Annotated[float, Meta(ge=0, le=10**5)] | None = None

    def __post_init__(self) -> None:
        if self.cache_read_tokens + self.cache_write_tokens > self.input_tokens:
            raise InvalidRequest("inputTokens includes the cached tokens, so it cannot be less than they are.")


class NewRecording(Body, frozen=True, omit_defaults=True):
    """`title` is for a conversation that this makes. `expectedCount` is how many messages it has before these."""

    key: Key
    request_id: RequestId
    messages: Annotated[list[ChatMessage], Meta(min_length=1, max_length=10_000)]
    user_id: Key | None = None
    title: str | None = None
    model: ModelName | None = None
    usage: RecordedUsage | None = None
    expected_count: Count | None = None


class Recorded(Wire, frozen=True):
    conversation: Conversation
    run_id: str


class Recording(Wire, frozen=True):
    """Messages, oldest first, and how many the conversation has now. It is null if the key names none."""

    conversation: Conversation | None
    messages: list[ChatMessage]
    count: int


class DropMessages(Body, frozen=True):
    """`count` messages go from the end, or all if there are fewer."""

    key: Key
    count: Annotated[int, Meta(ge=1, le=10_000)] = 1
    user_id: Key | None = None
    expected_count: Count | None = None
