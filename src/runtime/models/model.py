"""What the run loop asks of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ...storage.pi import PiMessage
from ...wire.runs import Input
from ..tools.tool import Tool


@dataclass(frozen=True)
class Prompt:
    """`own` grows as the run goes on: its user message, then the replies and tool results."""

    instructions: str
    earlier: list[PiMessage]
    input: Input
    tools: Sequence[Tool]
    own: list[PiMessage] = field(default_factory=list)


class Model(Protocol):
    """What answers a prompt. One instance serves one run."""

    async def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> PiMessage: ...
