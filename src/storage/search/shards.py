"""The text in the index, in shards of bounded size: each is a table of documents and an FTS5 table over it.

A deleted row leaves its words in FTS5's segments, and copies in SQLite's pages. Only emptying a table wipes them all.
So a removal writes the shards that it touches again, and costs the same however many others there are.

Documents go in by the batch, in one statement. Each call of SQLite lets go of the GIL, and may wait long for it.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import msgspec

from ...wire.limits import KIB, MIB
from ...wire.search import SearchRole
from ..database import Db, json_items
from . import words

# Larger shards make an erasure slower, and smaller ones a search. So only long conversations go in large ones.
SMALL_SHARD_BYTES = 384 * KIB
LARGE_SHARD_BYTES = 8 * MIB
SHORT_CONVERSATION_BYTES = 16 * KIB
BATCH_BYTES = MIB
PREVIEW_CHARACTERS = 120
OPENING_CHARACTERS = 300  # ranking counts a word's repeats this far into a document
_ROW_BYTES = 160  # a document's ids and numbers
# A document's id is its time and then a serial number, so FTS5 alone can find the newest matches, or a period's.
_SERIALS = 2**20
_LATEST = 2**63 // _SERIALS - 1  # in the year 2248

# A shard has an `agent_id` while all of its documents have the same.
TABLES = (
    """CREATE TABLE shards (
        shard INTEGER PRIMARY KEY, capacity INTEGER NOT NULL, agent_id TEXT, serial INTEGER NOT NULL DEFAULT 0,
        bytes INTEGER NOT NULL DEFAULT 0, documents INTEGER NOT NULL DEFAULT 0, length INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE placements (
        subject TEXT NOT NULL, shard INTEGER NOT NULL, PRIMARY KEY (subject, shard)) WITHOUT ROWID""",
    "CREATE TABLE previews (subject TEXT PRIMARY KEY, shard INTEGER NOT NULL, id INTEGER NOT NULL) WITHOUT ROWID",
)
_SHARD_TABLES = (
    """CREATE TABLE documents_{0} (
        id INTEGER PRIMARY KEY, length INTEGER NOT NULL, opening TEXT NOT NULL, preview TEXT, subject TEXT NOT NULL,
        agent_id TEXT NOT NULL, team_id TEXT, message_id TEXT, role TEXT NOT NULL, at INTEGER NOT NULL,
        text TEXT NOT NULL)""",
    "CREATE VIRTUAL TABLE terms_{0} USING fts5(terms, content = '', columnsize = 0, tokenize = 'ascii')",
)
# A batch's texts lie end to end in one blob, and its rows say where, because SQLite reads long JSON slowly.
_TEXT = "CAST(substr(:texts, json_extract(value, '$[{0}][0]'), json_extract(value, '$[{0}][1]')) AS TEXT)"
_COLUMNS = f"{json_items(10)}, {_TEXT.format(10)}"
_TERMS_COLUMNS = f"{_TEXT.format(0)}, json_extract(value, '$[1]')"
DOCUMENT = "subject, agent_id, team_id, message_id, role, at, text"


class Document(NamedTuple):
    """A title, a message or a piece of one, or a result's name. `subject` is the conversation's id, or the result's."""

    subject: str
    agent_id: str
    team_id: str | None  # of a result, which stays with its Team when its Agent moves
    message_id: str | None
    role: SearchRole
    at: int
    text: str

    @property
    def size(self) -> int:
        return _ROW_BYTES + len(self.text)


def ids_at(at: int) -> range:
    first = min(max(at, 0), _LATEST) * _SERIALS
    return range(first, first + _SERIALS)


def add(db: Db, documents: Iterable[Document], subject_bytes: int = 0) -> None:
    """Add documents of one subject, or the titles of a few. `subject_bytes` is the size of the transcript."""
    capacity = LARGE_SHARD_BYTES if subject_bytes > SHORT_CONVERSATION_BYTES else SMALL_SHARD_BYTES
    for batch in _batches(documents):
        subject = batch[0].subject
        shard, serial = _with_room(db, subject, capacity, sum(one.size for one in batch))
        rows = {ids_at(one.at)[serial + n]: one for n, one in enumerate(batch)}
        first = next((row for row, one in rows.items() if one.role in ("user", "assistant")), None)
        _insert(db, shard, rows, previewed=[first])
        subjects = as_json({one.subject for one in batch})
        db.execute("INSERT OR IGNORE INTO placements SELECT value, ? FROM json_each(?)", (shard, subjects))
        if first is not None:
            db.execute("INSERT OR IGNORE INTO previews VALUES (?, ?, ?)", (subject, shard, first))


def remove_title(db: Db, conversation_id: str) -> None:
    query = "SELECT shard FROM placements JOIN shards USING (shard) WHERE subject = ? AND capacity = ?"
    for (shard,) in db.execute(query, (conversation_id, SMALL_SHARD_BYTES)).fetchall():
        _rewrite_without(db, shard, "subject = ? AND role = 'title'", conversation_id)


def remove(db: Db, subjects: Collection[str]) -> None:
    among, ids = "subject IN (SELECT value FROM json_each(?))", as_json(list(subjects))
    for shard in holding(db, subjects):
        _rewrite_without(db, shard, among, ids)
    for table in ("placements", "previews"):
        db.execute(f"DELETE FROM {table} WHERE {among}", (ids,))


def holding(db: Db, subjects: Collection[str]) -> list[int]:
    query = "SELECT DISTINCT shard FROM placements WHERE subject IN (SELECT value FROM json_each(?))"
    return [shard for (shard,) in db.execute(query, (as_json(list(subjects)),))]


def previews(db: Db, conversation_ids: Iterable[str]) -> dict[str, str]:
    places = """SELECT shard, json_group_array(previews.id)
        FROM json_each(?) CROSS JOIN previews ON subject = value GROUP BY shard"""
    found: dict[str, str] = {}
    for shard, ids in db.execute(places, (as_json(list(conversation_ids)),)).fetchall():
        query = f"""SELECT json_group_object(subject, preview)
            FROM json_each(?) CROSS JOIN documents_{shard} AS d ON d.id = value"""
        found |= msgspec.json.decode(db.execute(query, (ids,)).fetchone()[0])
    return found


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        if (size := size + document.size) >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _with_room(db: Db, subject: str, capacity: int, size: int) -> tuple[int, int]:
    """A shard and its next serial number. A subject may overfill one by half, so that erasing it touches few."""
    query = f"""SELECT shard, serial, shard IN (SELECT shard FROM placements WHERE subject = ?) AS is_own FROM shards
        WHERE capacity = ? AND serial < {_SERIALS // 2} AND (bytes = 0 OR bytes + ? <= capacity * (1 + is_own / 2.0))
        ORDER BY is_own DESC, shard DESC LIMIT 1"""
    if row := db.execute(query, (subject, capacity, size)).fetchone():
        return row[0], row[1]
    shard = db.execute("INSERT INTO shards (capacity) VALUES (?)", (capacity,)).lastrowid or 0
    for statement in _SHARD_TABLES:
        db.execute(statement.format(shard))
    return shard, 0


def _insert(db: Db, shard: int, documents: dict[int, Document], previewed: Collection[int | None]) -> None:
    rows, terms, texts = [], [], bytearray()

    def placed(text: str) -> tuple[int, int]:
        start = len(texts)
        texts.extend(text.encode())
        return start + 1, len(texts) - start

    for row, one in sorted(documents.items()):  # FTS5 starts a new segment whenever an id goes down
        # Tools' text is most of the index, and full of punctuation that nobody leaves out.
        folded = words.terms(one.text) if one.role == "tool" else words.indexed(one.text)
        opening, preview = words.countable(folded[:OPENING_CHARACTERS]), _preview(one) if row in previewed else None
        rows.append((row, len(one.text), opening, preview, *one[:-1], placed(one.text)))
        terms.append((placed(f"{folded} {words.labels(one.role, one.agent_id, one.team_id)}"), row))
    _insert_rows(db, f"documents_{shard} SELECT {_COLUMNS}", rows, texts)
    _insert_rows(db, f"terms_{shard} (terms, rowid) SELECT {_TERMS_COLUMNS}", terms, texts)
    agent_ids = {one.agent_id for one in documents.values()}
    db.execute(
        """UPDATE shards SET agent_id = IIF(documents = 0 OR agent_id = :agent, :agent, NULL),
        serial = MAX(serial, :serial), bytes = bytes + :bytes, documents = documents + :count, length = length + :length
        WHERE shard = :shard""",
        {
            "agent": agent_ids.pop() if len(agent_ids) == 1 else None,
            "serial": max(row % _SERIALS for row in documents) + 1,
            "bytes": sum(one.size for one in documents.values()),
            "count": len(documents),
            "length": sum(len(one.text) for one in documents.values()),
            "shard": shard,
        },
    )


def _insert_rows(db: Db, target: str, rows: object, texts: bytearray) -> None:
    """A cached statement keeps its last values, and each shard has its own. So an empty batch follows the real one."""
    batches = ({"rows": as_json(rows), "texts": texts}, {"rows": "[]", "texts": b""})
    db.executemany(f"INSERT INTO {target} FROM json_each(:rows)", batches)


def _preview(document: Document) -> str:
    start = document.text[: 4 * PREVIEW_CHARACTERS].replace("\0", " ")  # SQLite's JSON ends a string at a NUL
    return " ".join(start.split())[:PREVIEW_CHARACTERS]


def _rewrite_without(db: Db, shard: int, condition: str, value: str) -> None:
    documents = f"documents_{shard}"
    if not db.execute(f"SELECT 1 FROM {documents} WHERE {condition} LIMIT 1", (value,)).fetchone():
        return
    kept = db.execute(f"SELECT id, preview, {DOCUMENT} FROM {documents} WHERE NOT ({condition})", (value,)).fetchall()
    db.execute(f"DELETE FROM {documents}")
    db.execute(f"INSERT INTO terms_{shard} (terms_{shard}) VALUES ('delete-all')")
    db.execute("UPDATE shards SET serial = 0, bytes = 0, documents = 0, length = 0 WHERE shard = ?", (shard,))
    previewed = {row[0] for row in kept if row[1] is not None}
    ids = iter([row[0] for row in kept])
    for batch in _batches(Document(*row[2:]) for row in kept):
        _insert(db, shard, {next(ids): one for one in batch}, previewed)
