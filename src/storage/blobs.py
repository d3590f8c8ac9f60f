"""The bytes of results and of long texts, stored as they are, in the same transaction as their event."""

import hashlib
from collections.abc import Iterator

from ..wire.errors import IntegrityFailed
from ..wire.limits import KIB
from ..wire.results import Result
from .database import Db

TABLE = "CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, padding BLOB, bytes BLOB NOT NULL)"
# A page of padding pushes the bytes into overflow pages. SQLite never moves those, so a delete leaves no copy.
_INSERT = "INSERT INTO blobs VALUES (?, zeroblob((SELECT page_size FROM pragma_page_size)), zeroblob(?))"

CHUNK_BYTES = 128 * KIB


def put(db: Db, blob_id: str, data: bytes) -> None:
    # Binding the bytes would copy them twice, and SQLite would keep a copy with the cached statement.
    row = db.execute(_INSERT, (blob_id, len(data))).lastrowid
    assert row is not None
    with db.blobopen("blobs", "bytes", row) as blob:
        blob.write(data)


def exists(db: Db, blob_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM blobs WHERE id = ?", (blob_id,)).fetchall())


def chunks(db: Db, blob_id: str, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """The stored bytes, unchecked. Yields nothing if there are none."""
    row = db.execute(
        "SELECT rowid FROM blobs WHERE id = ? AND typeof(bytes) IN ('blob', 'text')", (blob_id,)
    ).fetchone()
    if row:
        with db.blobopen("blobs", "bytes", row[0], readonly=True) as blob:
            while chunk := blob.read(size):
                yield chunk


def whole(db: Db, blob_id: str) -> bytes:
    """Unchecked, and in one read, since joining chunks takes twice the memory."""
    return b"".join(chunks(db, blob_id, size=-1))


def checked_chunks(db: Db, result: Result) -> Iterator[bytes]:
    """Raises after the last chunk if they are not the receipt's, so nothing may be passed on before then."""
    digest, size = hashlib.sha256(), 0
    for chunk in chunks(db, result.id):
        digest.update(chunk)
        size += len(chunk)
        yield chunk
    if (size, digest.hexdigest()) != (result.byte_length, result.sha256):
        raise IntegrityFailed(
            f"The stored bytes of {result.name} do not match its receipt, so none were sent. "
            "Restore a backup, or delete the result and have it delivered again."
        )


def erase(db: Db, blob_id: str) -> None:
    db.execute("DELETE FROM blobs WHERE id = ?", (blob_id,))
