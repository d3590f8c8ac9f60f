"""The lines of a run's stream: `Started`, any number of `Progress`, then `Done`."""

from .base import Wire
from .conversations import Selection
from .results import Result
from .runs import Exit


class UserMessage(Wire, frozen=True, tag="user_message"):
    text: str


class AssistantDelta(Wire, frozen=True, tag="assistant_delta"):
    text: str


class AssistantMessage(Wire, frozen=True, tag="assistant_message"):
    text: str


class ToolCalled(Wire, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: str


class ToolReturned(Wire, frozen=True, tag="tool_result"):
    id: str
    name: str
    content: str


class ToolFailed(Wire, frozen=True, tag="tool_error"):
    id: str
    name: str
    content: str


class FileSaved(Wire, frozen=True, tag="file"):
    result: Result


RunEvent = UserMessage | AssistantDelta | AssistantMessage | ToolCalled | ToolReturned | ToolFailed | FileSaved


class Started(Wire, frozen=True, tag_field="kind", tag="started"):
    run_id: str
    conversation_id: str
    selection: Selection


class Progress(Wire, frozen=True, tag_field="kind", tag="event"):
    event: RunEvent


class Done(Wire, frozen=True, tag_field="kind", tag="done"):
    exit: Exit


Frame = Started | Progress | Done
