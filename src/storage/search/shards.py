"""The text in the index, in shards of bounded size: each is a table of documents and an FTS5 table over it.

A deleted row leaves its words in FTS5's segments, and copies in SQLite's pages. Only emptying a table wipes them all.
So a removal writes the shards that it touches again, and costs the same however many others there are.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ...wire.conversations import Role
from ...wire.limits import KIB
from ..database import Db
from . import words

# Larger shards make an erasure slower, and smaller ones a search.
SHARD_BYTES = 320 * KIB
PREVIEW_CHARACTERS = 120
_ROW_BYTES = 160  # a document's ids and numbers

TABLES = (
    """CREATE TABLE shards (
        shard INTEGER PRIMARY KEY, bytes INTEGER NOT NULL, documents INTEGER NOT NULL, words INTEGER NOT NULL)""",
    """CREATE TABLE placements (
        conversation_id TEXT NOT NULL, shard INTEGER NOT NULL, PRIMARY KEY (conversation_id, shard)) WITHOUT ROWID""",
    """CREATE TABLE previews (
        conversation_id TEXT PRIMARY KEY, shard INTEGER NOT NULL, id INTEGER NOT NULL) WITHOUT ROWID""",
)
_SHARD_TABLES = (
    """CREATE TABLE documents_{0} (
        id INTEGER PRIMARY KEY, agent_id TEXT NOT NULL, conversation_id TEXT NOT NULL, message_id TEXT, role TEXT,
        at INTEGER NOT NULL, bytes INTEGER NOT NULL, words INTEGER NOT NULL, preview TEXT, terms TEXT NOT NULL,
        text TEXT NOT NULL)""",
    """CREATE VIRTUAL TABLE terms_{0} USING fts5(
        terms, content = documents_{0}, content_rowid = id, columnsize = 0, tokenize = 'ascii')""",
)


class Document(NamedTuple):
    """A message, or with no `message_id` and `role` a title."""

    agent_id: str
    conversation_id: str
    message_id: str | None
    role: Role | None
    at: int
    text: str


def add(db: Db, document: Document, *, as_preview: bool = False) -> None:
    conversation_id, text = document.conversation_id, document.text
    found = words.indexed(text).split()
    terms = words.countable(found)
    size = _ROW_BYTES + len(terms.encode()) + len(text.encode())
    preview = " ".join(text[: 4 * PREVIEW_CHARACTERS].split())[:PREVIEW_CHARACTERS] if as_preview else None
    shard = _with_room(db, size)
    row = db.execute(
        f"INSERT INTO documents_{shard} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*document[:-1], size, len(found), preview, terms, text),
    ).lastrowid
    db.execute(f"INSERT INTO terms_{shard} (rowid, terms) VALUES (?, ?)", (row, terms))
    db.execute(
        "UPDATE shards SET bytes = bytes + ?, documents = documents + 1, words = words + ? WHERE shard = ?",
        (size, len(found), shard),
    )
    db.execute("INSERT OR IGNORE INTO placements VALUES (?, ?)", (conversation_id, shard))
    if as_preview:
        db.execute("INSERT OR IGNORE INTO previews VALUES (?, ?, ?)", (conversation_id, shard, row))


def remove_title(db: Db, conversation_id: str) -> None:
    for (shard,) in db.execute("SELECT shard FROM placements WHERE conversation_id = ?", (conversation_id,)).fetchall():
        _rewrite_without(db, shard, "conversation_id = ? AND role IS NULL", conversation_id)


def remove_conversations(db: Db, conversation_ids: Collection[str]) -> None:
    among, ids = "conversation_id IN (SELECT value FROM json_each(?))", json.dumps(list(conversation_ids))
    for (shard,) in db.execute(f"SELECT DISTINCT shard FROM placements WHERE {among}", (ids,)).fetchall():
        _rewrite_without(db, shard, among, ids)
    for table in ("placements", "previews"):
        db.execute(f"DELETE FROM {table} WHERE {among}", (ids,))


def previews(db: Db, conversation_ids: Iterable[str]) -> dict[str, str]:
    among, rows, found = "IN (SELECT value FROM json_each(?))", defaultdict(list), dict[str, str]()
    places = f"SELECT shard, id FROM previews WHERE conversation_id {among}"
    for shard, row in db.execute(places, (json.dumps(list(conversation_ids)),)):
        rows[shard].append(row)
    for shard, ids in rows.items():
        query = f"SELECT conversation_id, preview FROM documents_{shard} WHERE id {among}"
        found.update(db.execute(query, (json.dumps(ids),)).fetchall())
    return found


def _with_room(db: Db, size: int) -> int:
    """The newest shard with room. A document that is larger than a shard gets one to itself."""
    query = "SELECT shard FROM shards WHERE bytes = 0 OR bytes + ? <= ? ORDER BY shard DESC LIMIT 1"
    if row := db.execute(query, (size, SHARD_BYTES)).fetchone():
        return int(row[0])
    shard = db.execute("INSERT INTO shards VALUES (NULL, 0, 0, 0)").lastrowid or 0
    for statement in _SHARD_TABLES:
        db.execute(statement.format(shard))
    return shard


def _rewrite_without(db: Db, shard: int, condition: str, value: str) -> None:
    documents = f"documents_{shard}"
    if not db.execute(f"SELECT 1 FROM {documents} WHERE {condition} LIMIT 1", (value,)).fetchone():
        return
    kept = db.execute(f"SELECT * FROM {documents} WHERE NOT ({condition})", (value,)).fetchall()
    db.execute(f"DELETE FROM {documents}")
    db.executemany(f"INSERT INTO {documents} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", kept)
    db.execute(f"INSERT INTO terms_{shard} (terms_{shard}) VALUES ('rebuild')")
    db.execute(
        f"""UPDATE shards SET (bytes, documents, words) = (SELECT TOTAL(bytes), COUNT(*), TOTAL(words) FROM {documents})
        WHERE shard = ?""",
        (shard,),
    )
