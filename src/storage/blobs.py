"""The bytes of results, stored as they are, in the same transaction as their event."""

from collections.abc import Iterator

from ..wire.limits import KIB
from .database import Db

TABLE = "CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, bytes BLOB NOT NULL)"

CHUNK_BYTES = 256 * KIB


def put(db: Db, result_id: str, data: bytes) -> None:
    # Binding the bytes would copy them twice, and SQLite would keep a copy with the cached statement.
    row = db.execute("INSERT INTO blobs VALUES (?, zeroblob(?))", (result_id, len(data))).lastrowid
    assert row is not None
    with db.blobopen("blobs", "bytes", row) as blob:
        blob.write(data)


def chunks(db: Db, result_id: str) -> Iterator[bytes]:
    """The stored bytes, unchecked. Yields nothing if there are none."""
    row = db.execute(
        "SELECT rowid FROM blobs WHERE id = ? AND typeof(bytes) IN ('blob', 'text')", (result_id,)
    ).fetchone()
    if row:
        with db.blobopen("blobs", "bytes", row[0], readonly=True) as blob:
            while chunk := blob.read(CHUNK_BYTES):
                yield chunk


def erase(db: Db, result_id: str) -> None:
    db.execute("DELETE FROM blobs WHERE id = ?", (result_id,))
