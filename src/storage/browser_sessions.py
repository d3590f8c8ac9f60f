"""Browser sessions. They are no part of the log, and are not backed up."""

from .database import Db

TABLE = """CREATE TABLE IF NOT EXISTS sessions (
    sha256 TEXT PRIMARY KEY, credential_sha256 TEXT NOT NULL, expires_at BIGINT NOT NULL)"""

SESSION_SECONDS = 30 * 24 * 60 * 60
# A session with more than this left was begun while the clock was ahead.
_MOST_LEFT_MILLISECONDS = (SESSION_SECONDS + 24 * 60 * 60) * 1000
_SPARED_SESSIONS = 100


def add(db: Db, sha256: str, credential_sha256: str, now: int) -> None:
    # The newest are spared, so that one sign-in under a wrong clock does not end all the others.
    db.execute(
        "DELETE FROM sessions WHERE expires_at NOT BETWEEN ? AND ? AND rowid <= (SELECT MAX(rowid) FROM sessions) - ?",
        (now, now + _MOST_LEFT_MILLISECONDS, _SPARED_SESSIONS),
    )
    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (sha256, credential_sha256, now + SESSION_SECONDS * 1000))


def credential_of(db: Db, sha256: str, now: int) -> str | None:
    query = "SELECT credential_sha256 FROM sessions WHERE sha256 = ? AND expires_at > ? AND expires_at <= ?"
    row = db.execute(query, (sha256, now, now + _MOST_LEFT_MILLISECONDS)).fetchone()
    return row[0] if row else None


def remove(db: Db, sha256: str) -> None:
    db.execute("DELETE FROM sessions WHERE sha256 = ?", (sha256,))
