"""The list of conversations. An erased one keeps its row, so that its id cannot be used again.

A conversation cites every title that it has had, until it is erased. `plain` is a title that is no erasable text: a
default one, or one of format 1.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..events.agent import AgentCreated, AgentDeleted
from ..events.conversation import (
    UNREADABLE_TITLE,
    ConversationCompacted,
    ConversationCreated,
    ConversationKeyed,
    ConversationMarked,
    ConversationPinned,
    ConversationRenamed,
    ConversationTruncated,
    Creation,
    Provenance,
    default_title,
)
from ..events.conversation_v1 import ConversationCreatedV1, ConversationRenamedV1
from ..events.erasure import ConversationPurged, ConversationRewritten
from ..events.imports import ConversationImported, ImportBegun
from ..events.run import RunSettled, RunStarted
from ..storage import texts
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.conversations import Conversation, Shown
from ..wire.errors import NotFound
from .view import View, scalar, to_json

view = View(
    {
        "conversations": """position INTEGER PRIMARY KEY, conversation_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            title_revision BIGINT NOT NULL, created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL,
            turns BIGINT NOT NULL, erased INTEGER NOT NULL, request TEXT, source_id TEXT, summary_at BIGINT,
            key_text TEXT, key_hash TEXT, user_text TEXT, user_hash TEXT, shelf INTEGER NOT NULL,
            UNIQUE (agent_id, erased, position)""",
        "conversation_counts": "agent_id TEXT PRIMARY KEY, listed BIGINT NOT NULL, made BIGINT NOT NULL",
        "titles": """position INTEGER PRIMARY KEY, conversation_id TEXT NOT NULL, revision BIGINT NOT NULL,
            text_id TEXT, plain TEXT, UNIQUE (conversation_id, revision)""",
    },
    indexes=(
        "UNIQUE INDEX conversations_by_key ON conversations (key_hash, agent_id) WHERE key_hash IS NOT NULL",
        "INDEX conversations_by_user ON conversations (user_hash, agent_id) WHERE user_hash IS NOT NULL",
        "INDEX conversations_by_shelf ON conversations (agent_id, erased, shelf, position)",
    ),
    texts=("titles.text_id", "conversations.key_text", "conversations.user_text"),
)
_TITLE = "plain, text_id, CAST(salt AS BLOB), CAST(body AS BLOB)"
_TITLED = """conversations AS c
    LEFT JOIN titles ON titles.conversation_id = c.conversation_id AND titles.revision = {revision}
    LEFT JOIN texts ON texts.id = titles.text_id"""
# Looked up when it is read, because a subagent's file may be imported before its parent's.
_PARENT = """SELECT p.conversation_id FROM imports AS p
    WHERE p.session = i.parent_session AND NOT p.gone ORDER BY p.position LIMIT 1"""
_SELECT = f"""SELECT c.conversation_id, agent_id, title_revision, created_at, updated_at, source_id,
    key_text, user_text, format, folder_text, CASE WHEN parent_session IS NOT NULL THEN ({_PARENT}) END, continues_id,
    shelf, {_TITLE} FROM {_TITLED.format(revision="title_revision")}
    LEFT JOIN imports AS i ON i.conversation_id = c.conversation_id"""
_ERASE = "erased = 1, key_text = NULL, key_hash = NULL, user_text = NULL, user_hash = NULL"
_ARCHIVED, _UNMARKED, _PINNED = -1, 0, 1  # the shelves, of which the highest is listed first
_SHOWN: dict[Shown, str] = {
    "all": "TRUE",
    "current": f"shelf > {_ARCHIVED}",
    "pinned": f"shelf = {_PINNED}",
    "archived": f"shelf = {_ARCHIVED}",
}
_ADD_TITLE = "INSERT INTO titles VALUES (?, ?, ?, ?, ?)"


@view.on(AgentCreated)
def _agent_created(db: Db, event: AgentCreated, stamp: Stamp) -> None:
    db.execute("INSERT INTO conversation_counts VALUES (?, 0, 0)", (event.agent_id,))


@view.on(ConversationCreated, ConversationCreatedV1)
def _created(db: Db, event: ConversationCreated | ConversationCreatedV1, stamp: Stamp) -> None:
    if isinstance(event, ConversationCreated):
        request, text_id, plain = event.request, event.title_id, None if event.title_id else default_title(event.number)
    else:
        request, text_id, plain = event.request.upgraded() if event.request else None, None, event.title
    db.execute(_ADD_TITLE, (stamp.position, event.conversation_id, 1, text_id, plain))
    db.execute(
        "INSERT INTO conversations VALUES (?, ?, ?, 1, ?, ?, 0, 0, ?, NULL, ?, NULL, NULL, NULL, NULL, 0)",
        (stamp.position, event.conversation_id, event.agent_id, stamp.at, stamp.at, to_json(request), event.summary_at),
    )
    db.execute(
        "UPDATE conversation_counts SET listed = listed + 1, made = made + 1 WHERE agent_id = ?", (event.agent_id,)
    )


@view.on(ConversationRenamed, ConversationRenamedV1)
def _renamed(db: Db, event: ConversationRenamed | ConversationRenamedV1, stamp: Stamp) -> None:
    title = (event.title_id, None) if isinstance(event, ConversationRenamed) else (None, event.title)
    db.execute(_ADD_TITLE, (stamp.position, event.conversation_id, event.title_revision, *title))
    db.execute(
        "UPDATE conversations SET title_revision = ?, updated_at = ? WHERE conversation_id = ?",
        (event.title_revision, stamp.at, event.conversation_id),
    )


@view.on(ConversationKeyed)
def _keyed(db: Db, event: ConversationKeyed, stamp: Stamp) -> None:
    for column, given in (("key", event.key), ("user", event.user)):
        if given:
            query = f"UPDATE conversations SET {column}_text = ?, {column}_hash = ? WHERE conversation_id = ?"
            db.execute(query, (given.text_id, given.hash, event.conversation_id))


@view.on(ConversationPinned)
def _pinned(db: Db, event: ConversationPinned, stamp: Stamp) -> None:
    db.execute(
        "UPDATE conversations SET source_id = ? WHERE conversation_id = ?", (event.source_id, event.conversation_id)
    )


@view.on(ConversationMarked)
def _marked(db: Db, event: ConversationMarked, stamp: Stamp) -> None:
    shelf = {"pinned": _PINNED, "archived": _ARCHIVED}.get(event.mark, _UNMARKED)
    db.execute("UPDATE conversations SET shelf = ? WHERE conversation_id = ?", (shelf, event.conversation_id))


@view.on(ConversationCompacted, ConversationTruncated)
def _edited(db: Db, event: ConversationCompacted | ConversationTruncated, stamp: Stamp) -> None:
    summary_at = event.summary_at if isinstance(event, ConversationTruncated) else event.span.start
    db.execute(
        "UPDATE conversations SET summary_at = ?, updated_at = ? WHERE conversation_id = ?",
        (summary_at, stamp.at, event.conversation_id),
    )


@view.on(ImportBegun)
def _import_begun(db: Db, event: ImportBegun, stamp: Stamp) -> None:
    query = "UPDATE conversations SET created_at = ? WHERE conversation_id = ?"
    db.execute(query, (event.began_at or stamp.at, event.conversation_id))


@view.on(ConversationImported)
def _imported(db: Db, event: ConversationImported, stamp: Stamp) -> None:
    db.execute(
        "UPDATE conversations SET summary_at = ?, updated_at = COALESCE(?, updated_at) WHERE conversation_id = ?",
        (event.summary_at, event.last_at, event.conversation_id),
    )


@view.on(RunStarted)
def _run_started(db: Db, event: RunStarted, stamp: Stamp) -> None:
    db.execute("UPDATE conversations SET turns = turns + 1 WHERE conversation_id = ?", (event.conversation_id,))


@view.on(RunSettled)
def _run_settled(db: Db, event: RunSettled, stamp: Stamp) -> None:
    if event.span:
        db.execute(
            "UPDATE conversations SET updated_at = ? WHERE conversation_id = ?", (stamp.at, event.conversation_id)
        )


@view.on(ConversationPurged)
def _purged(db: Db, event: ConversationPurged, stamp: Stamp) -> None:
    db.execute("DELETE FROM titles WHERE conversation_id = ?", (event.conversation_id,))
    db.execute(f"UPDATE conversations SET {_ERASE} WHERE conversation_id = ?", (event.conversation_id,))
    db.execute("UPDATE conversation_counts SET listed = listed - 1 WHERE agent_id = ?", (event.agent_id,))


@view.on(ConversationRewritten)
def _rewritten(db: Db, event: ConversationRewritten, stamp: Stamp) -> None:
    db.execute(
        "UPDATE conversations SET turns = ?, summary_at = NULL WHERE conversation_id = ?",
        (len(event.kept), event.conversation_id),
    )


@view.on(AgentDeleted)
def _agent_deleted(db: Db, event: AgentDeleted, stamp: Stamp) -> None:
    owned = "SELECT conversation_id FROM conversations WHERE agent_id = ? AND erased = 0"
    db.execute(f"DELETE FROM titles WHERE conversation_id IN ({owned})", (event.agent_id,))
    db.execute(f"UPDATE conversations SET {_ERASE} WHERE agent_id = ? AND erased = 0", (event.agent_id,))
    db.execute("DELETE FROM conversation_counts WHERE agent_id = ?", (event.agent_id,))


def _title(plain: str | None, text_id: str | None, salt: bytes | None, body: bytes | None) -> str:
    """A damaged title gets a stand-in, so that the conversation can still be listed, read, renamed and purged."""
    if salt and body and texts.matches(text_id, salt + body):
        return body.decode()
    return plain or UNREADABLE_TITLE


def _conversation(db: Db, row: tuple[Any, ...]) -> Conversation:
    return Conversation(
        row[0],
        row[1],
        _title(row[13], row[14], row[15], row[16]),
        row[2],
        row[3],
        row[4],
        row[5],
        msgspec.UNSET,
        row[6] and texts.get_str(db, row[6]),
        row[7] and texts.get_str(db, row[7]),
        row[8],
        row[9] and texts.get_str(db, row[9]),
        row[10],
        row[11],
        row[12] == _PINNED,
        row[12] == _ARCHIVED,
    )


def get(db: Db, agent_id: str, conversation_id: str) -> Conversation:
    query = f"{_SELECT} WHERE c.conversation_id = ? AND erased = 0 AND agent_id = ?"
    if row := db.execute(query, (conversation_id, agent_id)).fetchone():
        return _conversation(db, row)
    raise missing(conversation_id)


def among(db: Db, conversation_ids: list[str]) -> list[Conversation]:
    query = f"{_SELECT} WHERE erased = 0 AND c.conversation_id IN (SELECT value FROM json_each(?))"
    return [_conversation(db, row) for row in db.execute(query, (to_json(conversation_ids),)).fetchall()]


def agent_of(db: Db, conversation_id: str) -> str:
    found: str = scalar(db, "SELECT agent_id FROM conversations WHERE conversation_id = ?", conversation_id)
    return found


def missing(conversation_id: str) -> NotFound:
    return NotFound(f"This Agent has no conversation {conversation_id!r}. See `turnlog conversation list AGENT`.")


def page(db: Db, agent_id: str, page: Page, show: Shown = "all") -> list[Conversation]:
    # The page is chosen first, so that the rows before the offset are not joined.
    among, order = f"conversations AS c WHERE erased = 0 AND agent_id = ? AND {_SHOWN[show]}", _order(show)
    query = f"{_SELECT} WHERE c.position IN (SELECT position FROM {among} {order} LIMIT ? OFFSET ?) {order}"
    return [_conversation(db, row) for row in db.execute(query, (agent_id, page.limit, page.offset))]


def _order(show: Shown) -> str:
    return "ORDER BY c.position DESC" if show == "all" else "ORDER BY shelf DESC, c.position DESC"


def by_key(db: Db, agent_id: str, key_hash: str) -> str | None:
    query = "SELECT conversation_id FROM conversations WHERE key_hash = ? AND agent_id = ?"
    found: str | None = scalar(db, query, key_hash, agent_id)
    return found


def user_hash(db: Db, conversation_id: str) -> str | None:
    """Whose conversation it is, if an end user's."""
    found: str | None = scalar(db, "SELECT user_hash FROM conversations WHERE conversation_id = ?", conversation_id)
    return found


def page_of_user(db: Db, agent_id: str, user_hash: str, page: Page, show: Shown) -> tuple[list[Conversation], int]:
    theirs = f"FROM conversations AS c WHERE user_hash = ? AND agent_id = ? AND {_SHOWN[show]}"
    query, values = f"SELECT conversation_id {theirs} {_order(show)} LIMIT ? OFFSET ?", (user_hash, agent_id)
    found = [get(db, agent_id, one) for (one,) in db.execute(query, (*values, page.limit, page.offset))]
    return found, scalar(db, f"SELECT COUNT(*) {theirs}", *values)


def every(db: Db) -> Iterator[Conversation]:
    return (_conversation(db, row) for row in db.execute(f"{_SELECT} WHERE erased = 0 ORDER BY c.position"))


def by_title_id(db: Db) -> dict[str, str]:
    """The id of the conversation that cites each title's text."""
    return dict(db.execute("SELECT text_id, conversation_id FROM titles WHERE text_id IS NOT NULL"))


def count_all(db: Db) -> int:
    return scalar(db, "SELECT SUM(listed) FROM conversation_counts") or 0


def is_shown(db: Db, conversation_id: str, show: Shown) -> bool:
    return bool(scalar(db, f"SELECT {_SHOWN[show]} FROM conversations WHERE conversation_id = ?", conversation_id))


def count(db: Db, agent_id: str, show: Shown) -> int:
    """Only marked conversations are counted one by one."""
    if show == "all":
        return listed(db, agent_id)
    if show == "current":
        return listed(db, agent_id) - count(db, agent_id, "archived")
    query = f"SELECT COUNT(*) FROM conversations WHERE erased = 0 AND agent_id = ? AND {_SHOWN[show]}"
    return scalar(db, query, agent_id) or 0


def listed(db: Db, agent_id: str) -> int:
    return scalar(db, "SELECT listed FROM conversation_counts WHERE agent_id = ?", agent_id) or 0


def made(db: Db, agent_id: str) -> int:
    return scalar(db, "SELECT made FROM conversation_counts WHERE agent_id = ?", agent_id) or 0


def turns(db: Db, conversation_id: str) -> int:
    return scalar(db, "SELECT turns FROM conversations WHERE conversation_id = ?", conversation_id) or 0


def summary_at(db: Db, conversation_id: str) -> int | None:
    """Where the span starts that opens with the current branch's newest summary."""
    start: int | None = scalar(db, "SELECT summary_at FROM conversations WHERE conversation_id = ?", conversation_id)
    return start


def provenance(db: Db, conversation_id: str) -> Provenance | None:
    query = f"SELECT agent_id, request, erased, {_TITLE} FROM {_TITLED.format(revision=1)} WHERE c.conversation_id = ?"
    if row := db.execute(query, (conversation_id,)).fetchone():
        request = row[1] and msgspec.json.decode(row[1], type=Creation)
        return Provenance(row[0], request, _title(*row[3:]) if request and request.titled else None, bool(row[2]))
    return None


def ids_between(db: Db, low: str, high: str) -> list[str]:
    query = "SELECT conversation_id FROM conversations WHERE conversation_id BETWEEN ? AND ? AND erased = 0 LIMIT 2"
    return [found for (found,) in db.execute(query, (low, high))]
