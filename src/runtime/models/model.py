"""What the run loop asks of a model."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ...storage.pi import PiMessage
from ...wire.runs import Input
from ..tools.tool import Tool


class ModelError(Exception):
    """Ends the run as failed. The message is the reason that its owner reads."""


@dataclass(frozen=True)
class Prompt:
    """`own` grows as the run goes on: its user message, then the replies and tool results."""

    instructions: str
    earlier: list[PiMessage]
    input: Input
    tools: Sequence[Tool]
    own: list[PiMessage] = field(default_factory=list)


class Model(Protocol):
    """One instance serves one run."""

    async def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> PiMessage: ...


def plain(name: str) -> str:
    """Providers refuse a history in which a call's name or id has other characters, or none."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "_"


def unique_call_id(given: str = "call") -> str:
    """Some models number their calls from 1 in every reply. Providers take 40 plain characters at most."""
    return f"{plain(given)[:27]}_{secrets.token_hex(6)}"
