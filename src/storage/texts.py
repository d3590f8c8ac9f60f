"""Free text that events cite but must not hold, because it has to be erasable.

A text's id is the SHA-256 of a random salt and its bytes. It proves the text while that exists, and tells nothing
about it once the row, salt included, is gone.
"""

import hashlib
import secrets

from .database import Db

TABLE = "CREATE TABLE IF NOT EXISTS texts (id TEXT PRIMARY KEY, salt BLOB NOT NULL, body BLOB NOT NULL)"
SALT_BYTES = 16


def put(db: Db, body: bytes) -> str:
    salted = secrets.token_bytes(SALT_BYTES) + body
    identity = hashlib.sha256(salted).hexdigest()
    put_salted(db, identity, salted)
    return identity


def put_salted(db: Db, identity: str, salted: bytes) -> None:
    db.execute("INSERT INTO texts VALUES (?, ?, ?)", (identity, salted[:SALT_BYTES], salted[SALT_BYTES:]))


def get_salted(db: Db, identity: str) -> bytes | None:
    row = db.execute("SELECT CAST(salt AS BLOB), CAST(body AS BLOB) FROM texts WHERE id = ?", (identity,)).fetchone()
    return b"".join(row) if row else None


def get(db: Db, identity: str | None) -> bytes | None:
    """None if the text was erased, or no longer matches its id."""
    salted = get_salted(db, identity) if identity else None
    return salted[SALT_BYTES:] if salted and hashlib.sha256(salted).hexdigest() == identity else None


def put_str(db: Db, text: str | None) -> str | None:
    return None if text is None else put(db, text.encode())


def get_str(db: Db, identity: str | None) -> str | None:
    body = get(db, identity)
    return None if body is None else body.decode()


def erase(db: Db, identity: str | None) -> None:
    if identity:
        db.execute("DELETE FROM texts WHERE id = ?", (identity,))


def erase_all_but(db: Db, cited: str) -> None:
    """Erase every text whose id the query `cited` does not give."""
    db.execute(f"DELETE FROM texts WHERE id NOT IN ({cited})")


def scrub(db: Db) -> None:
    """Rows that SQLite has moved leave copies that even secure_delete misses. Dropping their table wipes them."""
    db.execute("ALTER TABLE texts RENAME TO old_texts")
    db.execute(TABLE)
    db.execute("INSERT INTO texts SELECT * FROM old_texts")
    db.execute("DROP TABLE old_texts")
