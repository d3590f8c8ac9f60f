"""What the run loop asks of a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ...storage.transcripts.pi import PiMessage
from ...wire.runs import Input
from ..failure import RunFailed
from ..tools.tool import Tool


@dataclass(frozen=True)
class Prompt:
    """`own` grows as the run goes on: its user message, then the replies and tool results."""

    instructions: str
    earlier: list[PiMessage]
    input: Input
    tools: Sequence[Tool]
    own: list[PiMessage] = field(default_factory=list)
    tool_images: Mapping[str, Sequence[bytes]] = field(default_factory=dict)  # by the id of a call in `own`


class Unfinished(RunFailed):
    """The reply was cut. `reply` has its text and its usage, and none of its tool calls."""

    def __init__(self, reason: str, reply: PiMessage) -> None:
        super().__init__(reason)
        self.reply = reply


class PassingFault(RunFailed):
    """The same request may succeed soon. `brief` is what the person reads meanwhile."""

    def __init__(self, reason: str, brief: str, asked_seconds: float | None) -> None:
        super().__init__(reason)
        self.brief, self.asked_seconds = brief, asked_seconds


class Overloaded(PassingFault):
    """The provider is busy, which is worth a longer wait."""


class ContextOverflow(RunFailed):
    """The prompt is more than the model can read."""


class Model(Protocol):
    """What answers a prompt. One instance serves one run."""

    async def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> PiMessage: ...
