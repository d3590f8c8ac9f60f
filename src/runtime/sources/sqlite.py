"""A read-only query on a SQLite file."""

import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...storage.home import Home
from ...wire.limits import MIB, size_text
from ...wire.rows import Heading
from ...wire.sources import Source
from .query import READ_ONLY, Answer, QueryStopper, SourceError

TABLES_SQL = (
    "SELECT sql || ';' FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"
)
VALUE_BYTES = 8 * MIB
_LOCK_SECONDS = 2
_STEPS_BETWEEN_CHECKS = 10_000

_DENIED = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT}
_SCHEMA_PRAGMAS = {"table_list", "table_info", "table_xinfo", "index_list", "index_info", "foreign_key_list"}
_READABLE_SETTINGS = {"data_version", "page_size", "user_version"}  # full-text tables read the first two
_ADVICE = {
    "SQLITE_AUTH": READ_ONLY,
    "SQLITE_READONLY": READ_ONLY,
    "SQLITE_TOOBIG": f"A value may have {size_text(VALUE_BYTES)} at most.",
    "SQLITE_BUSY": "Another program is writing to it. Try again.",
}


@contextmanager
def query(source: Source, home: Home, sql: str, seconds: float, stopper: QueryStopper) -> Iterator[Answer]:
    uri = f"{_allowed_file(Path(source.path or ''), home).as_uri()}?mode=ro"
    try:
        with (
            closing(sqlite3.connect(uri, uri=True, timeout=min(seconds, _LOCK_SECONDS), isolation_level=None)) as db,
            stopper.attached(db.interrupt),
        ):
            db.text_factory = lambda data: data.decode(errors="replace")
            db.execute("PRAGMA query_only = ON")
            db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, VALUE_BYTES)
            db.set_authorizer(_authorize)
            db.set_progress_handler(stopper.requested.is_set, _STEPS_BETWEEN_CHECKS)
            cursor = db.execute(sql)
            if cursor.description is None:
                raise SourceError(f"That is not a query. {READ_ONLY}")
            yield [Heading(column[0]) for column in cursor.description], cursor
    except (sqlite3.Error, UnicodeDecodeError) as error:
        advice = _ADVICE.get(getattr(error, "sqlite_errorname", ""), "")
        raise SourceError(f"{str(error).rstrip('.')}. {advice}".strip()) from None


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


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Refuse what a read-only connection still permits. VACUUM INTO counts as ATTACH.

    Writes are left to the connection: virtual tables prepare some even when they are only read.
    """
    if action == sqlite3.SQLITE_PRAGMA:
        name = (first or "").lower()
        allowed = name in _SCHEMA_PRAGMAS or (name in _READABLE_SETTINGS and second is None)
    elif action == sqlite3.SQLITE_FUNCTION:
        allowed = second != "fts3_tokenizer"  # in some builds it takes a memory address
    else:
        allowed = action not in _DENIED
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
