"""What an end user's token is shown of a reply: the user's and the assistant's words, and released results."""

import re
from contextvars import ContextVar
from typing import Any

from litestar import Response
from msgspec import Struct
from msgspec.structs import asdict, replace

from ..wire import frames
from ..wire.conversations import Conversation, Message, Selection
from ..wire.errors import TurnlogError
from ..wire.runs import Exit, Run, Usage
from ..wire.search import Hit

# Litestar's `after_request` is not given the request, so the guard leaves word here.
is_asking = ContextVar("an end user is asking", default=False)

_EVENTS = (
    frames.UserMessage,
    frames.AssistantDelta,
    frames.AssistantRestart,
    frames.AssistantMessage,
    frames.FileSaved,
)
_REASONS = {"failed": "The run failed.", "interrupted": "The run was stopped.", "paused": "The run is waiting."}
_ABOUT_THE_REQUEST = (400, 401, 404, 405, 410, 413, 415, 416)


async def after_request(response: Response[Any]) -> Response[Any]:
    if is_asking.get() and isinstance(getattr(response, "content", None), Struct):
        response.content = shown(response.content)
    return response


def shown(value: Any) -> Any:
    match value:
        case list():
            return [shown(one) for one in value if _is_shown(one)]
        case Message():
            return Message(value.role, value.content, value.id, value.at)
        case Selection():
            return Selection(None, 0)
        case Exit():
            return replace(value, reason=_REASONS.get(value.kind), usage=Usage(), approval_ids=[])
        case Run():
            is_theirs = value.origin != "job" and not value.message.startswith("(continued after ")
            return replace(value, scope=None, message=value.message if is_theirs else "")
        case Conversation():
            return replace(value, title=_unnumbered(value.title), source_id=None)
        case Hit():
            snippet = value.snippet if value.message_id else _unnumbered(value.snippet)
            return replace(value, title=_unnumbered(value.title), snippet=snippet)
        case Struct():
            return replace(value, **{name: shown(field) for name, field in asdict(value).items()})
    return value


def refusal(error: TurnlogError) -> TurnlogError:
    """Other messages may name a tool, an approval, a path, or how much others are doing."""
    if error.status in _ABOUT_THE_REQUEST:
        return error
    theirs = {name: value for name, value in error.details.items() if name in ("runId", "conversationId")}
    return type(error)(f"{(type(error).__doc__ or '').partition('.')[0]}.", **theirs)


def _is_shown(value: object) -> bool:
    if isinstance(value, Message):
        return value.is_words
    return not isinstance(value, frames.Progress) or isinstance(value.event, _EVENTS)


def _unnumbered(title: str) -> str:
    """A default title counts everybody's conversations."""
    return re.sub(r"^Conversation \d+", "Conversation", title)
