"""The index's file. Any process may remove it at any time, and whoever has it open notices."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ..database import Db, transaction
from ..disk import FILE_MODE
from ..follower import Place
from . import backlog, shards

CACHE_KIB = 2048
READER_WAIT_SECONDS = 5
TURN_WAIT_SECONDS = 30
TURN_TRY_SECONDS = 0.002
# Raise it when the tables or the folding of words change, and the index is made again.
_VERSION = 5


def paths(path: Path) -> list[Path]:
    """The database comes first, so that nobody opens it once its WAL is gone. The last is the writers' lock."""
    return [Path(f"{path}{suffix}") for suffix in ("", "-wal", "-shm", "-journal", ".lock")]


class IndexFile:
    """One connection to whichever index is now at a path."""

    def __init__(self, path: Path) -> None:
        self._path = path
        *self._files, lock = paths(path)
        self._lock = filelock.FileLock(lock, mode=FILE_MODE, thread_local=False)
        self._db: Db | None = None
        self._inode = 0

    def existing(self) -> Db | None:
        """None if there is no index, or none of this release."""
        try:
            inode = self._path.stat().st_ino
        except FileNotFoundError:
            self.close()
            return None
        if self._db is None or inode != self._inode:
            self.close()
            self._db, self._inode = _connect(self._path), inode
        return self._db if self._db.execute("PRAGMA user_version").fetchone() == (_VERSION,) else None

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other writers out. SQLite's own lock would not do: it goes with the file, and starves who waits."""
        with self._lock.acquire(TURN_WAIT_SECONDS, TURN_TRY_SECONDS):
            yield

    def create(self) -> Db:
        """Put an empty index in the place of whatever is there."""
        self.discard()
        self._path.touch(FILE_MODE)
        self._inode = self._path.stat().st_ino
        self._db = db = _connect(self._path)
        db.execute("PRAGMA page_size = 16384")
        db.execute("PRAGMA journal_mode = WAL")
        with transaction(db, write=True):
            Place(db).create_table()
            for statement in (*backlog.TABLES, *shards.TABLES, f"PRAGMA user_version = {_VERSION}"):
                db.execute(statement)
        return db

    def discard(self) -> None:
        """This needs neither free space nor a file descriptor."""
        for file in self._files:
            file.unlink(missing_ok=True)
        self.close()

    def close(self) -> None:
        if self._db:
            with suppress(sqlite3.Error):
                self._db.close()
            self._db = None


def _connect(path: Path) -> Db:
    db = sqlite3.connect(
        f"{path.as_uri()}?mode=rw",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        timeout=READER_WAIT_SECONDS,
        cached_statements=2048,  # a search has a few for each shard
    )
    try:
        db.executescript(f"""
            PRAGMA synchronous = NORMAL;
            PRAGMA fullfsync = ON;
            PRAGMA secure_delete = ON;
            PRAGMA temp_store = MEMORY;
            PRAGMA cache_size = -{CACHE_KIB};
        """)
    except BaseException:
        db.close()
        raise
    return db
