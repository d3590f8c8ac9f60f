"""Browser sessions. They are no part of the log, and are not backed up."""

from .database import Db

TABLE = """CREATE TABLE IF NOT EXISTS sessions (
    sha256 TEXT PRIMARY KEY, credential_sha256 TEXT NOT NULL, expires_at BIGINT NOT NULL)"""


def add(db: Db, sha256: str, credential_sha256: str, now: int, expires_at: int) -> None:
    db.execute("DELETE FROM sessions WHERE expires_at <= ?", (now,))
    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (sha256, credential_sha256, expires_at))


def credential_of(db: Db, sha256: str, now: int) -> str | None:
    query = "SELECT credential_sha256 FROM sessions WHERE sha256 = ? AND expires_at > ?"
    row = db.execute(query, (sha256, now)).fetchone()
    return row[0] if row else None


def remove(db: Db, sha256: str) -> None:
    db.execute("DELETE FROM sessions WHERE sha256 = ?", (sha256,))
