"""The hash of the owner's token at the last start. It is no part of the log, and is not backed up."""

from .database import Db

TABLE = "CREATE TABLE IF NOT EXISTS last_owner (sha256 TEXT NOT NULL)"


def swap(db: Db, sha256: str) -> str | None:
    """Keep this hash, and return the one before it."""
    row = db.execute("SELECT sha256 FROM last_owner").fetchone()
    if row != (sha256,):
        db.execute("DELETE FROM last_owner")
        db.execute("INSERT INTO last_owner VALUES (?)", (sha256,))
    return row[0] if row else None
