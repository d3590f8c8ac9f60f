"""Exports of the log, as a restore reads them: a full one and its increments, in any order."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from io import BufferedReader
from pathlib import Path

from ...storage import chain
from ...storage.database import Db, refusing
from ...storage.log import GENESIS_HASH, Record
from ...wire.errors import Damaged
from ..maintenance import log_export
from ..maintenance.contents import Citation
from ..progress import Progress
from .container import Container

_TABLES = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    CREATE TABLE events (position INTEGER PRIMARY KEY, stream, version, topic, state, hash, file);
    CREATE TABLE pieces (sha256 TEXT PRIMARY KEY, size);"""
_FOREIGN = "They are of different homes, or one was made after a restore to an earlier event."


class Exports(Container):
    def __init__(self, files: Iterable[tuple[str, BufferedReader]], folder: Path, progress: Progress) -> None:
        """Each file is read once, from start to end. What they hold is sorted on disk."""
        self._index, self._spool = folder / "index", folder / "pieces"
        with refusing(), self._connected() as db, self._spool.open("wb") as spool:
            db.executescript(_TABLES)
            for name, file in files:
                size = os.fstat(file.fileno()).st_size if file.seekable() else 0  # a pipe has no length
                for part in log_export.parts(file, name, whole=False):
                    if isinstance(part, Record):
                        _add_event(db, part, name)
                    else:
                        row = (hashlib.sha256(part).hexdigest(), len(part))
                        if db.execute("INSERT OR IGNORE INTO pieces VALUES (?, ?)", row).rowcount:
                            spool.write(part)
                    if size:
                        progress("Reading", file.tell(), size)
            db.commit()

    def records(self) -> Iterator[Record]:
        last, previous, earlier = 0, GENESIS_HASH, ""
        with self._connected() as db:
            for *row, name in db.execute("SELECT * FROM events ORDER BY position"):
                record = Record(*row)
                if record.position > last + 1:
                    raise Damaged(
                        f"Event {last + 1} is in none of the files, and {name} starts only at event {record.position}. "
                        + (f"Add an export made with --after {last}." if last else "Add a full export.")
                    )
                if name != earlier and any(chain.faults([record], last, previous)):
                    raise Damaged(f"Event {last + 1} in {name} does not follow event {last} in {earlier}. {_FOREIGN}")
                last, previous, earlier = record.position, record.hash, name
                yield record

    def pieces(self, cited: Iterator[Citation]) -> Iterator[bytes]:
        with self._connected() as db, self._spool.open("rb") as spool:
            for (size,) in db.execute("SELECT size FROM pieces ORDER BY rowid"):
                yield spool.read(size)

    def left_out(self) -> list[str]:
        return ["The files in workspaces, which no export holds"]

    def _connected(self) -> closing[Db]:
        return closing(sqlite3.connect(self._index))


def _add_event(db: Db, record: Record, name: str) -> None:
    if not db.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", (*record, name)).rowcount:
        digest, other = db.execute("SELECT hash, file FROM events WHERE position = ?", (record.position,)).fetchone()
        if digest != record.hash:
            raise Damaged(f"{other} and {name} differ at event {record.position}. {_FOREIGN}")
