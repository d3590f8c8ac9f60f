"""Free text that events cite but must not hold, because it has to be erasable.

A text's id is the SHA-256 of a random salt and its bytes. It proves the text while that exists, and tells nothing
about it once the text and its salt are gone.

SQLite leaves copies of the rows that it moves, and even secure_delete misses those. It never moves a row of a table
that only grows at its end. So a short text is never deleted, but overwritten with zeros. A long one is a blob.
"""

import hashlib
import secrets

from ..wire.limits import KIB
from . import blobs
from .database import Db

TABLE = "CREATE TABLE IF NOT EXISTS texts (id TEXT PRIMARY KEY, salt BLOB NOT NULL, body BLOB NOT NULL)"
SALT_BYTES = 16
SHORT_BYTES = 2 * KIB
_BLOB_MARK = "text:"
_BLANK = f"UPDATE texts SET salt = zeroblob({SALT_BYTES}), body = zeroblob(length(body))"


def put(db: Db, body: bytes) -> str:
    salted = secrets.token_bytes(SALT_BYTES) + body
    identity = hashlib.sha256(salted).hexdigest()
    put_salted(db, identity, salted)
    return identity


def put_salted(db: Db, identity: str, salted: bytes) -> None:
    if len(salted) > SHORT_BYTES:
        blobs.put(db, _BLOB_MARK + identity, salted)
    else:
        db.execute("INSERT INTO texts VALUES (?, ?, ?)", (identity, salted[:SALT_BYTES], salted[SALT_BYTES:]))


def get_salted(db: Db, identity: str) -> bytes | None:
    query = f"SELECT CAST(salt AS BLOB), CAST(body AS BLOB) FROM texts WHERE id = ? AND salt != zeroblob({SALT_BYTES})"
    return b"".join(db.execute(query, (identity,)).fetchone() or blobs.chunks(db, _BLOB_MARK + identity)) or None


def get(db: Db, identity: str | None) -> bytes | None:
    """The text, or None if it was erased or no longer matches its id."""
    salted = get_salted(db, identity) if identity else None
    return salted[SALT_BYTES:] if salted and matches(identity, salted) else None


def exists(db: Db, identity: str) -> bool:
    query = f"SELECT 1 FROM texts WHERE id = ? AND salt != zeroblob({SALT_BYTES})"
    return bool(db.execute(query, (identity,)).fetchall()) or blobs.exists(db, _BLOB_MARK + identity)


def matches(identity: str | None, salted: bytes) -> bool:
    return hashlib.sha256(salted).hexdigest() == identity


def put_str(db: Db, text: str | None) -> str | None:
    return None if text is None else put(db, text.encode())


def get_str(db: Db, identity: str | None) -> str | None:
    body = get(db, identity)
    return None if body is None else body.decode()


def erase(db: Db, identity: str) -> None:
    db.execute(f"{_BLANK} WHERE id = ?", (identity,))
    blobs.erase(db, _BLOB_MARK + identity)


def erase_when_uncited(db: Db, table: str, column: str) -> None:
    """From now on, this connection erases a text when it takes the text's id out of that column.

    The triggers are temporary, so that no other program's change to a view can erase anything.
    """
    erasing = f"""
        {_BLANK} WHERE id = old.{column};
        DELETE FROM blobs WHERE id = '{_BLOB_MARK}' || old.{column};"""
    for name, change, condition in (
        ("deleted", "DELETE", ""),
        ("replaced", f"UPDATE OF {column}", f"AND old.{column} IS NOT new.{column}"),
    ):
        db.execute(f"""CREATE TEMP TRIGGER {table}_{column}_{name} AFTER {change} ON main.{table}
            WHEN old.{column} IS NOT NULL {condition} BEGIN {erasing} END""")


def upgrade_from_format_1(db: Db) -> None:
    """Format 1 deleted rows, so SQLite has moved others about. Dropping their table wipes the copies."""
    db.execute("ALTER TABLE texts RENAME TO old_texts")
    db.execute(TABLE)
    for identity, salt, body in db.execute("SELECT id, CAST(salt AS BLOB), CAST(body AS BLOB) FROM old_texts"):
        put_salted(db, identity, salt + body)
    db.execute("DROP TABLE old_texts")
