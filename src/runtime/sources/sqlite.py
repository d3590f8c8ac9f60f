"""A read-only query on a SQLite file."""

import marshal
import os
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ...formats.rows import Heading
from ...storage.home import Home
from ...wire.limits import MIB, QUERY_ROWS, ROW_BYTES, size_text
from ...wire.sources import Source
from ..programs.environment import child_environment
from . import sqlite_child
from .query import READ_ONLY, ROW_TOO_LARGE, Answer, QueryStopper, SourceError

TABLES_SQL = (
    "SELECT sql || ';' FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"
)
VALUE_BYTES = 8 * MIB
HEAP_BYTES = 64 * MIB  # SQLite sorts and joins on disk when it must
_LOCK_SECONDS = 2

_ADVICE = {
    "SQLITE_AUTH": READ_ONLY,
    "SQLITE_READONLY": READ_ONLY,
    "SQLITE_TOOBIG": f"A value may have {size_text(VALUE_BYTES)} at most.",
    "SQLITE_BUSY": "Another program is writing to it. Try again.",
    sqlite_child.ROW_TOO_LARGE: ROW_TOO_LARGE,
    sqlite_child.OUT_OF_MEMORY: f"The query needs over {size_text(HEAP_BYTES)} of memory. {ROW_TOO_LARGE}",
}


@contextmanager
def query(source: Source, home: Home, sql: str, seconds: float, stopper: QueryStopper) -> Iterator[Answer]:
    request = {
        "uri": f"{_allowed_file(Path(source.path or ''), home).as_uri()}?mode=ro",
        "sql": sql,
        "daemon": os.getpid(),
        "lock_seconds": min(seconds, _LOCK_SECONDS),
        "value_bytes": VALUE_BYTES,
        "row_bytes": ROW_BYTES,
        "heap_bytes": HEAP_BYTES,
        "eager": QUERY_ROWS + 1,
    }
    with _child() as child, stopper.attached(child.kill):
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError), child.stdin:  # `_messages` tells of a child that has ended
            marshal.dump(request, child.stdin)
        messages = _messages(child.stdout)
        if not (names := next(messages)):
            raise SourceError(f"That is not a query. {READ_ONLY}")
        yield [Heading(name) for name in names], messages


@contextmanager
def _child() -> Iterator[subprocess.Popen[bytes]]:
    try:
        child = subprocess.Popen(
            [sys.executable, "-I", "-S", sqlite_child.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(["LD_LIBRARY_PATH", "SQLITE_TMPDIR"]),
            start_new_session=True,
        )
    except OSError as error:
        raise SourceError(f"The query cannot start just now ({error.strerror}). Try again.") from None
    with child:
        try:
            yield child
        finally:
            child.kill()


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    try:
        while (message := marshal.loads(marshal.load(pipe))) is not None:
            if isinstance(message, dict):
                raise SourceError(f"{message['text']} {_ADVICE.get(message['name'], '')}".strip())
            yield message
    except EOFError:
        raise SourceError("The query was stopped before its end.") from None


def _allowed_file(given: Path, home: Home) -> Path:
    """The source's file. It is checked at every query, because a link can be changed after the source was added."""
    try:
        path = given.resolve(strict=True)
        if not stat.S_ISREG(path.stat().st_mode):
            raise SourceError(f"{given} is not a file. Add the source again with the path of a SQLite file.")
        if home.is_private(path):
            raise SourceError(f"{given} is part of turnlog's own records, which cannot be a source.")
    except (OSError, RuntimeError) as error:  # a loop of links is a RuntimeError before Python 3.13
        cause = getattr(error, "strerror", "its links form a loop")
        raise SourceError(f"Cannot open {given}: {cause}. Put the file back, or add the source again.") from None
    return path
