"""OpenAI's Chat Completions request, as far as turnlog heeds it. Other parameters are ignored: an Agent has its own."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from .errors import InvalidRequest
from .recordings import ChatMessage

KEY_HEADER = "x-turnlog-conversation"


class StreamOptions(msgspec.Struct, frozen=True):
    include_usage: bool | None = None


class CompletionRequest(msgspec.Struct, frozen=True):
    model: str
    messages: Annotated[list[ChatMessage], Meta(min_length=1, max_length=10_000)]
    user: str | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = None
    tool_choice: Any = None

    def __post_init__(self) -> None:
        if self.n not in (None, 1):
            raise InvalidRequest("An Agent gives one answer, so n must be 1.")
        if self.tool_choice not in (None, "auto", "none"):
            raise InvalidRequest("An Agent calls its own tools, and never yours. Leave tool_choice out.")
