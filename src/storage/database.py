"""Connections to the SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..wire.errors import HomeUnusable, StorageUnavailable
from ..wire.limits import MIB

Db = sqlite3.Connection

# Raise it when an earlier release could no longer read what this one stores, such as for a new event type.
FORMAT_VERSION = 2
APPLICATION_MARK = b"trnl"
_APPLICATION_ID = int.from_bytes(APPLICATION_MARK)
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOMEM)


def connect(path: Path, *, write: bool = False) -> Db:
    if write and Path(f"{path}-wal").exists():
        connect(path).close()  # closing a writer folds the WAL into the file, so a reader has to refuse it first
    db = sqlite3.connect(
        f"{path.as_uri()}?mode={'rw' if write else 'ro'}",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=512,
    )
    try:
        _require_readable(db, path)
    except BaseException:
        db.close()
        raise
    if write:
        db.executescript(f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA fullfsync = ON;
            PRAGMA secure_delete = ON;
            PRAGMA foreign_keys = ON;
            PRAGMA temp_store = MEMORY;
            PRAGMA journal_size_limit = {8 * MIB};
        """)
    return db


def _require_readable(db: Db, path: Path) -> None:
    try:
        application, version, tables = db.execute(
            "SELECT *, (SELECT COUNT(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except sqlite3.DatabaseError as error:
        if _primary_code(error) in _PASSING:
            raise as_refusal(error) from None
        raise HomeUnusable(f"Cannot read {path}: {error}. Restore a backup, or run `turnlog reset`.") from None
    if tables and application != _APPLICATION_ID:
        raise HomeUnusable(f"{path} is not a turnlog database. Set another TURNLOG_HOME, or move the file away.")
    if version > FORMAT_VERSION:
        raise HomeUnusable(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade turnlog, or erase the home with `turnlog reset`."
        )


def stored_format(db: Db) -> int:
    """The format of the file, or 0 if it is new."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def mark_format(db: Db) -> None:
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


@contextmanager
def transaction(db: Db, *, write: bool = False) -> Iterator[Db]:
    """A transaction, or a part of the one that is already open."""
    if db.in_transaction:
        yield db
        return
    # A deferred BEGIN fails at once with "locked" if another connection commits between its read and its write.
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        yield db
        db.commit()
    except BaseException:
        db.rollback()
        raise


def json_items(count: int) -> str:
    """The first items of each array that `json_each` yields, as columns."""
    return ", ".join(f"json_extract(value, '$[{n}]')" for n in range(count))


def _primary_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_locked(error: Exception) -> bool:
    return _primary_code(error) == sqlite3.SQLITE_BUSY


def may_be_in_wal(error: Exception) -> bool:
    """Whether a commit can fail so when it is already written: in its sync, or in growing the WAL's index."""
    late = (sqlite3.SQLITE_IOERR_FSYNC, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_SHMMAP)
    return getattr(error, "sqlite_errorcode", 0) in late


def is_corrupt(error: Exception) -> bool:
    code = _primary_code(error)
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "Could not decode" in str(error)


def as_refusal(error: Exception) -> Exception:
    """A failure of the disk or the database as the caller should hear it. Any other error stays as it is."""
    if is_locked(error):
        return StorageUnavailable("Another program has locked the database, so nothing was changed. Try again.")
    if isinstance(error, OSError) or type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
        cause = getattr(error, "strerror", None) or error
        return StorageUnavailable(
            f"The home's storage failed ({cause}), so nothing was changed. Check its free space, then try again."
        )
    return error


def table_names(db: Db) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise as_refusal(error) from None


def empty_wal(db: Db) -> bool:
    """Deleted bytes stay in the WAL until this works. While a reader is in the way it says so, and does not raise."""
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
