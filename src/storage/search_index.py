"""The search index and the previews: a file of their own, derived from the log and the transcripts."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from ..wire.base import Page
from ..wire.conversations import Role
from . import words
from .database import Db, empty_wal, is_corrupt, transaction
from .disk import FILE_MODE
from .log import GENESIS_HASH

CACHE_KIB = 512
# Raise it when the tables or the folding of words change, and the index is made again.
_VERSION = 2
_TABLES = (
    "CREATE TABLE progress (position INTEGER NOT NULL, hash TEXT NOT NULL, erased INTEGER NOT NULL)",
    """CREATE TABLE conversations (
        conversation_id TEXT PRIMARY KEY, agent_id TEXT NOT NULL, end_at INTEGER NOT NULL, preview TEXT NOT NULL
        ) WITHOUT ROWID""",
    """CREATE TABLE documents (
        id INTEGER PRIMARY KEY, agent_id TEXT NOT NULL, conversation_id TEXT NOT NULL, message_id TEXT, role TEXT,
        at INTEGER NOT NULL)""",
    "CREATE INDEX documents_by_conversation ON documents (conversation_id, role)",
    "CREATE VIRTUAL TABLE texts USING fts5(terms, original UNINDEXED, tokenize = 'ascii')",
)


class Document(NamedTuple):
    """A message, or with no `message_id` and `role` a title."""

    agent_id: str
    conversation_id: str
    message_id: str | None
    role: Role | None
    at: int
    text: str


def connect(path: Path) -> Db:
    with suppress(FileExistsError):  # closing a descriptor of the file would drop every lock that SQLite holds on it
        path.touch(FILE_MODE, exist_ok=False)
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
    try:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        db.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
    except BaseException:
        db.close()
        raise
    return db


def prepare(path: Path, *, afresh: bool = False) -> None:
    """Make sure that there is a usable index, if only an empty one."""
    try:
        _prepare(path, afresh)
    except sqlite3.DatabaseError as error:
        if not is_corrupt(error):
            raise
        discard(path)
        _prepare(path, afresh)


def files(path: Path) -> list[Path]:
    return [Path(f"{path}{suffix}") for suffix in ("-wal", "-shm", "")]


def discard(path: Path) -> None:
    for file in files(path):
        file.unlink(missing_ok=True)


def _prepare(path: Path, afresh: bool) -> None:
    with closing(connect(path)) as db, transaction(db, write=True):
        if afresh or db.execute("PRAGMA user_version").fetchone() != (_VERSION,):
            reset(db)


def reset(db: Db) -> None:
    for table in ("progress", "conversations", "documents", "texts"):
        db.execute(f"DROP TABLE IF EXISTS {table}")
    for statement in (*_TABLES, f"PRAGMA user_version = {_VERSION}"):
        db.execute(statement)
    db.execute("INSERT INTO progress VALUES (0, ?, 0)", (GENESIS_HASH,))


def progress(db: Db) -> tuple[int, str]:
    """The position and hash of the last event that the index reflects."""
    reached: tuple[int, str] = db.execute("SELECT position, hash FROM progress").fetchone()
    return reached


def advance(db: Db, position: int, digest: str, *, erased: bool) -> None:
    db.execute("UPDATE progress SET position = ?, hash = ?, erased = erased OR ?", (position, digest, erased))


def indexed(db: Db, conversation_id: str) -> tuple[int, str]:
    """How much of a transcript is in the index, and its preview."""
    query = "SELECT end_at, preview FROM conversations WHERE conversation_id = ?"
    return db.execute(query, (conversation_id,)).fetchone() or (0, "")


def mark(db: Db, agent_id: str, conversation_id: str, end: int, preview: str) -> None:
    db.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?, ?, ?)", (conversation_id, agent_id, end, preview))


def add(db: Db, document: Document) -> None:
    row = db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?)", document[:-1]).lastrowid
    db.execute(
        "INSERT INTO texts (rowid, terms, original) VALUES (?, ?, ?)",
        (row, words.indexed(document.text), document.text),
    )


def remove_title(db: Db, conversation_id: str) -> None:
    _remove(db, "conversation_id = ? AND role IS NULL", conversation_id)


def remove_conversation(db: Db, conversation_id: str) -> None:
    _remove(db, "conversation_id = ?", conversation_id)
    db.execute("DELETE FROM conversations WHERE conversation_id = ?", (conversation_id,))


def remove_agent(db: Db, agent_id: str) -> None:
    _remove(db, "agent_id = ?", agent_id)
    db.execute("DELETE FROM conversations WHERE agent_id = ?", (agent_id,))


def _remove(db: Db, condition: str, value: str) -> None:
    # Asked first, because even a DELETE that finds nothing makes FTS5 write out the terms that it has gathered.
    if rows := db.execute(f"SELECT id FROM documents WHERE {condition}", (value,)).fetchall():
        db.executemany("DELETE FROM texts WHERE rowid = ?", rows)
        db.executemany("DELETE FROM documents WHERE id = ?", rows)


def scrub(db: Db) -> None:
    """After an erasure. Deleted terms stay until the index is merged, and deleted rows until the file is rewritten."""
    if db.execute("SELECT erased FROM progress").fetchone()[0]:
        db.execute("INSERT INTO texts (texts) VALUES ('optimize')")
        db.execute("VACUUM")
        if empty_wal(db):
            db.execute("UPDATE progress SET erased = 0")


def previews(db: Db, conversation_ids: Iterable[str]) -> dict[str, str]:
    ids = list(conversation_ids)
    query = f"SELECT conversation_id, preview FROM conversations WHERE conversation_id IN ({', '.join('?' * len(ids))})"
    return dict(db.execute(query, ids).fetchall())


def search(db: Db, query: str, agent_id: str | None, page: Page) -> tuple[list[Document], int]:
    """One page of the matches, best first and then newest first, and how many there are."""
    if not (expression := words.expression(query)):
        return [], 0
    matching, values = "texts MATCH ?", [expression]
    matches = f"FROM texts CROSS JOIN documents ON id = texts.rowid WHERE {matching}"
    if agent_id:
        matches, values = f"{matches} AND agent_id = ?", [*values, agent_id]
    (total,) = db.execute(
        f"SELECT COUNT(*) {matches if agent_id else f'FROM texts WHERE {matching}'}", values
    ).fetchone()
    # No tie is left to the row's id, which depends on when the index was made.
    best = f"""SELECT id, agent_id, conversation_id, message_id, role, at {matches}
        ORDER BY bm25(texts), at DESC, conversation_id, message_id LIMIT ? OFFSET ?"""
    found = []
    for row_id, *about in db.execute(best, (*values, page.limit, page.offset)).fetchall():
        found.append(Document(*about, *db.execute("SELECT original FROM texts WHERE rowid = ?", (row_id,)).fetchone()))
    return found, total
