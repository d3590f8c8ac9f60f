"""How a failure becomes one message and an exit code."""

import os
import sys
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager

from ...wire.errors import (
    Conflict,
    ConversationUnavailable,
    IntegrityFailed,
    ModelRequired,
    NoDaemon,
    QueueFull,
    Superseded,
    TelegramUnconfigured,
    TurnlogError,
)
from ..exits import Declined, ExitCode, UsageError
from .output import warn
from .shell import program

EXPECTED = (TurnlogError, UsageError, Declined, OSError)


def print_failure(error: Exception) -> None:
    text = str(error)
    if isinstance(error, FileExistsError):
        text = f"{error.filename} already exists, and turnlog never overwrites. Choose another path."
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    warn(text.replace("`turnlog ", f"`{program()} "), "red")


def exit_code_of(error: Exception) -> ExitCode:
    match error:
        case UsageError():
            return ExitCode.USAGE
        case NoDaemon():
            return ExitCode.NO_DAEMON
        case ConversationUnavailable() | IntegrityFailed() | ModelRequired() | TelegramUnconfigured() | Superseded():
            return ExitCode.FAILED  # trying again would not help
        case Conflict() | QueueFull():
            return ExitCode.CONFLICT
    return ExitCode.FAILED


@contextmanager
def reporting_failures() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, CancelledError):
        sys.exit(ExitCode.INTERRUPTED)
    except BaseExceptionGroup as group:  # a library's tasks wrap what stopped them
        if not group.subgroup(KeyboardInterrupt):
            raise
        sys.exit(ExitCode.INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        sys.exit(ExitCode.FAILED)
    except EXPECTED as error:
        print_failure(error)
        sys.exit(exit_code_of(error))
