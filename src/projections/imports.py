"""Which session file each imported conversation holds, and that file's own bytes.

An erased conversation keeps its row, so that its file does not bring it back.
"""

from typing import NamedTuple

from ..events.agent import AgentDeleted
from ..events.erasure import ConversationErasure
from ..events.imports import ConversationImported, ImportBegun, Session, SessionFileSeen
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar, to_json

view = View(
    {
        "imports": """position INTEGER PRIMARY KEY, conversation_id TEXT NOT NULL UNIQUE, owner_id TEXT NOT NULL,
            format TEXT NOT NULL, session TEXT NOT NULL, parent_session TEXT, opening TEXT, first_id TEXT NOT NULL,
            continues_id TEXT, folder_text TEXT, place_text TEXT, kept BIGINT NOT NULL, gone INTEGER NOT NULL""",
        "native_pieces": """conversation_id TEXT NOT NULL, start_at BIGINT NOT NULL, text_id TEXT NOT NULL,
            PRIMARY KEY (conversation_id, start_at)""",
        "seen_files": """agent_id TEXT NOT NULL, stamp TEXT NOT NULL, conversation_id TEXT,
            PRIMARY KEY (agent_id, stamp)""",
    },
    indexes=("INDEX imports_by_session ON imports (session, opening)", "INDEX imports_by_first ON imports (first_id)"),
    texts=("imports.folder_text", "imports.place_text", "native_pieces.text_id"),
)
_PARTS = "SELECT conversation_id, first_id, place_text, kept, gone FROM imports"


class Part(NamedTuple):
    """A conversation that holds a file's bytes up to `kept`, from where the one before it ended."""

    conversation_id: str
    first_id: str
    place_text: str | None
    kept: int
    gone: bool


@view.on(ImportBegun)
def _begun(db: Db, event: ImportBegun, stamp: Stamp) -> None:
    session = (event.session.format, event.session.id, event.session.parent_id, event.session.opening)
    links = (event.first_id, event.continues_id, event.folder_id)
    db.execute(
        "INSERT INTO imports VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 0, 0)",
        (stamp.position, event.conversation_id, event.agent_id, *session, *links),
    )


@view.on(ConversationImported)
def _imported(db: Db, event: ConversationImported, stamp: Stamp) -> None:
    db.execute("INSERT INTO native_pieces VALUES (?, ?, ?)", (event.conversation_id, event.start, event.native_id))
    query = "UPDATE imports SET place_text = ?, kept = ? WHERE conversation_id = ?"
    db.execute(query, (event.place_id, event.end, event.conversation_id))


@view.on(ConversationImported, SessionFileSeen)
def _seen(db: Db, event: ConversationImported | SessionFileSeen, stamp: Stamp) -> None:
    if event.stamp:
        db.execute("REPLACE INTO seen_files VALUES (?, ?, ?)", (event.agent_id, event.stamp, event.conversation_id))


@view.on(ConversationErasure)
def _erased(db: Db, event: ConversationErasure, stamp: Stamp) -> None:
    query = "UPDATE imports SET gone = 1, folder_text = NULL, place_text = NULL WHERE conversation_id = ?"
    db.execute(query, (event.conversation_id,))
    db.execute("DELETE FROM native_pieces WHERE conversation_id = ?", (event.conversation_id,))


@view.on(AgentDeleted)
def _agent_deleted(db: Db, event: AgentDeleted, stamp: Stamp) -> None:
    owned = "SELECT conversation_id FROM imports WHERE owner_id = ?"
    db.execute(f"DELETE FROM native_pieces WHERE conversation_id IN ({owned})", (event.agent_id,))
    db.execute("DELETE FROM imports WHERE owner_id = ?", (event.agent_id,))
    db.execute("DELETE FROM seen_files WHERE agent_id = ?", (event.agent_id,))


def versions(db: Db, session: Session) -> list[list[Part]]:
    """Each file that was imported as this session, newest first, with its parts in order."""
    query = f"{_PARTS} WHERE session = ? AND (opening = ? OR opening IS NULL) ORDER BY position"
    found: dict[str, list[Part]] = {}
    for part in map(Part._make, db.execute(query, (session.id, session.opening))):
        found.setdefault(part.first_id, []).append(part)
    return list(found.values())[::-1]


def parts_with(db: Db, conversation_id: str) -> list[Part]:
    """All parts of the file that this conversation holds a part of, in order."""
    first_id = scalar(db, "SELECT first_id FROM imports WHERE conversation_id = ?", conversation_id)
    return list(map(Part._make, db.execute(f"{_PARTS} WHERE first_id = ? ORDER BY position", (first_id,))))


def is_gone(db: Db, conversation_id: str) -> bool:
    return not scalar(db, "SELECT 1 FROM imports WHERE conversation_id = ? AND NOT gone", conversation_id)


def pieces(db: Db, conversation_id: str) -> list[tuple[int, str]]:
    """Where each piece of the file starts, and its text."""
    query = "SELECT start_at, text_id FROM native_pieces WHERE conversation_id = ? ORDER BY 1"
    return db.execute(query, (conversation_id,)).fetchall()


def by_text_id(db: Db) -> dict[str, str]:
    return dict(db.execute("SELECT text_id, conversation_id FROM native_pieces"))


def seen(db: Db, agent_id: str, stamps: list[str]) -> dict[str, str | None]:
    """The conversation that a file gave, for each of these stamps that a file has had."""
    query = """SELECT stamp, conversation_id FROM seen_files
        WHERE agent_id = ? AND stamp IN (SELECT value FROM json_each(?))"""
    return dict(db.execute(query, (agent_id, to_json(stamps))))
