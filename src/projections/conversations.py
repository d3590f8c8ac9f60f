"""The list of conversations. An erased one keeps its row, so that its id cannot be used again."""

from collections.abc import Iterator
from itertools import starmap

import msgspec

from ..events.agent import AgentCreated, AgentDeleted
from ..events.conversation import (
    ConversationCompacted,
    ConversationCreated,
    ConversationPinned,
    ConversationRenamed,
    ConversationTruncated,
    Creation,
    Provenance,
)
from ..events.erasure import ConversationPurged, ConversationRewritten
from ..events.run import RunSettled, RunStarted
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.conversations import Conversation
from ..wire.errors import NotFound
from .view import View, scalar, to_json

view = View(
    {
        "conversations": """position INTEGER PRIMARY KEY, conversation_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            title TEXT NOT NULL, title_revision BIGINT NOT NULL, created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL,
            turns BIGINT NOT NULL, erased INTEGER NOT NULL, request TEXT, source_id TEXT, summary_at BIGINT,
            UNIQUE (agent_id, erased, position)""",
        "conversation_counts": "agent_id TEXT PRIMARY KEY, listed BIGINT NOT NULL, made BIGINT NOT NULL",
    },
)
_SELECT = """SELECT conversation_id, agent_id, title, title_revision, created_at, updated_at, source_id
    FROM conversations WHERE erased = 0"""


@view.on(AgentCreated)
def _agent_created(db: Db, event: AgentCreated, stamp: Stamp) -> None:
    db.execute("INSERT INTO conversation_counts VALUES (?, 0, 0)", (event.agent_id,))


@view.on(ConversationCreated)
def _created(db: Db, event: ConversationCreated, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO conversations VALUES (?, ?, ?, ?, 1, ?, ?, 0, 0, ?, NULL, ?)",
        (
            stamp.position,
            event.conversation_id,
            event.agent_id,
            event.title,
            stamp.at,
            stamp.at,
            to_json(event.request),
            event.summary_at,
        ),
    )
    db.execute(
        "UPDATE conversation_counts SET listed = listed + 1, made = made + 1 WHERE agent_id = ?", (event.agent_id,)
    )


@view.on(ConversationRenamed)
def _renamed(db: Db, event: ConversationRenamed, stamp: Stamp) -> None:
    db.execute(
        "UPDATE conversations SET title = ?, title_revision = ?, updated_at = ? WHERE conversation_id = ?",
        (event.title, event.title_revision, stamp.at, event.conversation_id),
    )


@view.on(ConversationPinned)
def _pinned(db: Db, event: ConversationPinned, stamp: Stamp) -> None:
    db.execute(
        "UPDATE conversations SET source_id = ? WHERE conversation_id = ?", (event.source_id, event.conversation_id)
    )


@view.on(ConversationCompacted, ConversationTruncated)
def _edited(db: Db, event: ConversationCompacted | ConversationTruncated, stamp: Stamp) -> None:
    summary_at = event.summary_at if isinstance(event, ConversationTruncated) else event.span.start
    db.execute(
        "UPDATE conversations SET summary_at = ?, updated_at = ? WHERE conversation_id = ?",
        (summary_at, stamp.at, event.conversation_id),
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
    db.execute("UPDATE conversations SET erased = 1 WHERE conversation_id = ?", (event.conversation_id,))
    db.execute("UPDATE conversation_counts SET listed = listed - 1 WHERE agent_id = ?", (event.agent_id,))


@view.on(ConversationRewritten)
def _rewritten(db: Db, event: ConversationRewritten, stamp: Stamp) -> None:
    db.execute(
        "UPDATE conversations SET turns = ?, summary_at = NULL WHERE conversation_id = ?",
        (len(event.kept), event.conversation_id),
    )


@view.on(AgentDeleted)
def _agent_deleted(db: Db, event: AgentDeleted, stamp: Stamp) -> None:
    db.execute("UPDATE conversations SET erased = 1 WHERE agent_id = ? AND erased = 0", (event.agent_id,))
    db.execute("DELETE FROM conversation_counts WHERE agent_id = ?", (event.agent_id,))


def get(db: Db, agent_id: str, conversation_id: str) -> Conversation:
    row = db.execute(f"{_SELECT} AND conversation_id = ?", (conversation_id,)).fetchone()
    if row and row[1] == agent_id:
        return Conversation(*row)
    raise NotFound(f"This Agent has no conversation {conversation_id!r}. See `turnlog conversation list AGENT`.")


def page(db: Db, agent_id: str, page: Page) -> list[Conversation]:
    query = f"{_SELECT} AND agent_id = ? ORDER BY position DESC LIMIT ? OFFSET ?"
    return list(starmap(Conversation, db.execute(query, (agent_id, page.limit, page.offset))))


def every(db: Db) -> Iterator[Conversation]:
    return starmap(Conversation, db.execute(f"{_SELECT} ORDER BY position"))


def count_all(db: Db) -> int:
    return scalar(db, "SELECT SUM(listed) FROM conversation_counts") or 0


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
    query = "SELECT agent_id, request, erased FROM conversations WHERE conversation_id = ?"
    if row := db.execute(query, (conversation_id,)).fetchone():
        return Provenance(row[0], row[1] and msgspec.json.decode(row[1], type=Creation), bool(row[2]))
    return None


def ids_between(db: Db, low: str, high: str) -> list[str]:
    query = "SELECT conversation_id FROM conversations WHERE conversation_id BETWEEN ? AND ? AND erased = 0 LIMIT 2"
    return [found for (found,) in db.execute(query, (low, high))]
