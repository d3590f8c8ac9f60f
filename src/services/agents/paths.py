"""Paths that the owner gives, on the daemon's machine."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...wire.errors import InvalidRequest


def existing(given: str, what: str, is_such: Callable[[Path], bool]) -> Path:
    """The real path, with links resolved."""
    with suppress(OSError, RuntimeError, ValueError):
        path = Path(given).expanduser()
        if path.is_absolute() and is_such(path) and str(path.resolve()).isprintable():
            return path.resolve()
    raise InvalidRequest(f"There is no {what} {given!r} on the daemon's machine. Give the absolute path of one.")
