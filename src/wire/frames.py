"""The lines of a run's stream: `Started`, any number of `Progress`, then `Done`."""

from .base import Wire
from .conversations import Selection
from .results import Result
from .runs import Exit


class _Frame(Wire, frozen=True, tag_field="kind"):
    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class _Event(Wire, frozen=True, tag_field="type"):
    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class UserMessage(_Event, frozen=True, tag="user_message"):
    text: str


class ContextOmitted(_Event, frozen=True, tag="context_omitted"):
    """Part of the conversation did not fit the run's context. `text` tells the person what."""

    text: str


class AssistantDelta(_Event, frozen=True, tag="assistant_delta"):
    text: str


class AssistantRestart(_Event, frozen=True, tag="assistant_restart"):
    """The deltas of the reply that is under way are void: a new try at it says something else."""


class Retrying(_Event, frozen=True, tag="retrying"):
    """The model is asked again after `seconds`. With 0, the request was changed, and `reason` says how."""

    reason: str
    seconds: float


class AssistantMessage(_Event, frozen=True, tag="assistant_message"):
    text: str


class ToolCalled(_Event, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: str


class ToolReturned(_Event, frozen=True, tag="tool_result"):
    id: str
    name: str
    content: str


class ToolFailed(_Event, frozen=True, tag="tool_error"):
    id: str
    name: str
    content: str


class FileSaved(_Event, frozen=True, tag="file"):
    result: Result


RunEvent = (
    UserMessage
    | ContextOmitted
    | AssistantDelta
    | AssistantMessage
    | ToolCalled
    | ToolReturned
    | ToolFailed
    | FileSaved
    | Retrying
    | AssistantRestart
)


class Started(_Frame, frozen=True, tag="started"):
    run_id: str
    conversation_id: str
    selection: Selection


class Progress(_Frame, frozen=True, tag="event"):
    event: RunEvent


class Done(_Frame, frozen=True, tag="done"):
    exit: Exit


Frame = Started | Progress | Done
