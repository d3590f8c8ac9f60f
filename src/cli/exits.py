"""The ways in which a command can end."""

from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    CONFLICT = 3
    NO_DAEMON = 4
    INTERRUPTED = 130


class UsageError(Exception):
    """The command line is wrong or incomplete."""


class Declined(Exception):
    """The person answered no."""
