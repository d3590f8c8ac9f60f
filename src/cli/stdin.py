"""What commands read from stdin: a confirmation, or a message."""

import signal
import sys
from contextlib import AbstractContextManager

from ..wire.limits import MESSAGE_BYTES
from ..wire.removals import Removal
from .ctrl_c import on_ctrl_c
from .display.output import escape_controls
from .display.removal import prompt_text
from .exits import Declined, UsageError


def is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(removal: Removal) -> None:
    if not is_terminal():
        raise UsageError(f"{prompt_text(removal)} Add --yes to confirm.")
    if not agrees(prompt_text(removal)):
        raise Declined("Nothing was changed.")


def agrees(question: str) -> bool:
    with _interruptible():
        print(f"{escape_controls(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


def text_or_stdin(text: str) -> str:
    """`-` stands for stdin. The daemon refuses what is too long, so no more than that is read."""
    if text != "-":
        return text
    with _interruptible():
        data = sys.stdin.buffer.read(MESSAGE_BYTES + 8) if sys.stdin else b""
    # The cut may fall inside a character, which must not hide the real fault.
    return data.decode(errors="replace" if len(data) > MESSAGE_BYTES + 1 else "surrogateescape").removesuffix("\n")


def _interruptible() -> AbstractContextManager[None]:
    """asyncio turns Ctrl-C into a cancellation, which a blocking read would never see."""
    return on_ctrl_c(signal.default_int_handler)
