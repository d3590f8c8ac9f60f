"""What Ctrl-C does. This is loaded before all else, so it imports nothing slow."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from .exits import ExitCode


def leave_on_ctrl_c() -> None:
    """Before and after a command there is nothing to undo, and an exception inside an import can print itself."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as a shell sets it for a job in the background
        signal.signal(signal.SIGINT, _leave)


def unwinding_on_ctrl_c() -> AbstractContextManager[None]:
    """While a command works, Ctrl-C raises, so that the command can clean up."""
    return on_ctrl_c(signal.default_int_handler) if signal.getsignal(signal.SIGINT) is _leave else nullcontext()


@contextmanager
def on_ctrl_c(handler: Callable[..., object]) -> Iterator[None]:
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _leave(*_: object) -> None:
    os._exit(ExitCode.INTERRUPTED)
