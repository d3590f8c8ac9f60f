"""Putting a container's pieces into a home that is being built. Only what its log cites at its end is taken."""

import hashlib
import os
from contextlib import closing
from itertools import starmap

from ...projections import conversations
from ...storage import blobs, disk, log, texts
from ...storage.database import Db
from ...storage.home import Home
from ...wire.errors import Damaged
from ...wire.limits import TRANSCRIPT_BYTES
from ..maintenance import contents
from ..maintenance.contents import Citation
from ..progress import Progress
from .container import Container

_CITATION = "kind, id, sha256, start_at, end_at"
# On disk, because a large home cites millions of pieces.
_TABLE = f"CREATE TEMP TABLE IF NOT EXISTS cited ({_CITATION}, position, placed)"


def note_citations(db: Db) -> None:
    """Note what the views cite at the log's present end."""
    db.execute(_TABLE)
    insert = f"INSERT INTO cited VALUES (?, ?, ?, ?, ?, {log.head(db)[0]}, 0)"
    db.executemany(insert, map(_sound, contents.cited(db)))


def place_all(db: Db, home: Home, container: Container, last: int, progress: Progress) -> set[tuple[str, str]]:
    """`last` ends the whole log. Returns the kind and id of what never came and was erased by then."""
    position, done = log.head(db)[0], 0
    db.execute("CREATE INDEX temp.cited_by_hash ON cited (sha256, position, placed)")
    ((total,),) = db.execute("SELECT COUNT(*) FROM cited WHERE position = ?", (position,))
    place = f"UPDATE cited SET placed = 1 WHERE sha256 = ? AND position = ? AND placed = 0 RETURNING {_CITATION}"
    with closing(db.execute(f"SELECT {_CITATION} FROM cited WHERE position = ? ORDER BY rowid", (last,))) as at_last:
        for data in container.pieces(starmap(Citation, at_last)):
            for row in db.execute(place, (hashlib.sha256(data).hexdigest(), position)).fetchall():
                _place(db, home, Citation(*row), data)
                progress("Loading files", done := done + 1, total)
    progress("Loading files", total, total)
    erased = db.execute(
        """SELECT DISTINCT kind, id FROM cited AS one WHERE position = ? AND placed = 0
        AND NOT EXISTS (SELECT 1 FROM cited WHERE sha256 = one.sha256 AND position = ? AND id = one.id)""",
        (position, last),
    ).fetchall()
    db.execute("DROP TABLE cited")
    return set(erased)


def _sound(citation: Citation) -> Citation:
    if not 0 <= citation.start <= citation.end <= TRANSCRIPT_BYTES:
        raise Damaged(f"{citation.thing} has a length that no transcript can have. The log was forged.")
    return citation


def _place(db: Db, home: Home, citation: Citation, data: bytes) -> None:
    if citation.kind == "text":
        texts.put_salted(db, citation.id, data)
    elif citation.kind == "result":
        blobs.put(db, citation.id, data)
    else:
        path = home.transcript(conversations.agent_of(db, citation.id), citation.id)
        disk.make_folder(path.parent)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, disk.FILE_MODE), "wb") as file:
            file.seek(citation.start)
            file.write(data)
