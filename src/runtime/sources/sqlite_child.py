"""The process that runs one query on a SQLite file, because SQLite can cap the memory of a whole process only.

It imports the standard library alone, so that it starts at once. Each message that it sends is marshalled twice, which
lets the daemon read it in one piece: the names of the columns, each row as a tuple, and then None, or a failure.
"""

import marshal
import os
import sqlite3
import sys

ROW_TOO_LARGE, OUT_OF_MEMORY = "ROW_TOO_LARGE", "OUT_OF_MEMORY"

_STEPS_BETWEEN_CHECKS = 100_000
_DENIED = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT}
_SCHEMA_PRAGMAS = {"table_list", "table_info", "table_xinfo", "index_list", "index_info", "foreign_key_list"}
_READABLE_SETTINGS = {"data_version", "page_size", "user_version"}  # full-text tables read the first two


def _query(
    uri: str, sql: str, daemon: int, lock_seconds: float, value_bytes: int, row_bytes: int, heap_bytes: int, eager: int
) -> dict[str, str] | None:
    """The first `eager` rows leave at once, since a short answer must not wait for rows that it will not show."""
    db = sqlite3.connect(uri, uri=True, timeout=lock_seconds, isolation_level=None)
    db.text_factory = lambda data: data.decode(errors="replace")
    db.execute(f"PRAGMA hard_heap_limit = {heap_bytes}")
    db.execute("PRAGMA query_only = ON")
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, value_bytes)
    db.set_authorizer(_authorize)
    db.set_progress_handler(lambda: os.getppid() != daemon, _STEPS_BETWEEN_CHECKS)  # it ends with the daemon
    cursor = db.execute(sql)
    _send(marshal.dumps([column[0] for column in cursor.description or ()]))
    for number, row in enumerate(cursor):
        if len(message := marshal.dumps(row)) > row_bytes:
            return {"name": ROW_TOO_LARGE, "text": ""}
        _send(message, flush=number < eager)
    return None


def _send(message: bytes, *, flush: bool = True) -> None:
    marshal.dump(message, sys.stdout.buffer)
    if flush:
        sys.stdout.buffer.flush()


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


if __name__ == "__main__":
    try:
        failure = _query(**marshal.loads(sys.stdin.buffer.read()))
    except MemoryError:
        failure = {"name": OUT_OF_MEMORY, "text": ""}
    except (sqlite3.Error, UnicodeDecodeError) as error:
        failure = {"name": getattr(error, "sqlite_errorname", ""), "text": f"{str(error).rstrip('.')}."}
    _send(marshal.dumps(failure))
