"""Which bytes of each transcript the log vouches for. They let one run be read, and checked, without the rest."""

from collections.abc import Iterator
from itertools import starmap

from ..events.agent import AgentDeleted
from ..events.base import Span
from ..events.conversation import ConversationCompacted, ConversationCreated, ConversationTruncated
from ..events.conversation_v1 import ConversationCreatedV1
from ..events.erasure import ConversationErasure, ConversationRewritten
from ..events.imports import ConversationImported
from ..events.run import RunSettled
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar, to_json

view = View(
    {
        "spans": """conversation_id TEXT NOT NULL, start_at BIGINT NOT NULL, end_at BIGINT NOT NULL,
            sha256 TEXT NOT NULL, run_id TEXT, completed INTEGER NOT NULL, PRIMARY KEY (conversation_id, start_at)"""
    }
)
_INSERT = "INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?)"
_ROWS_AT_ONCE = 64


class Written(Span, frozen=True):
    """A span and the run that wrote it, if one did. `completed` is false if that run failed or was interrupted."""

    run_id: str | None
    completed: bool


@view.on(ConversationCreated, ConversationCreatedV1, ConversationImported)
def _added(db: Db, event: ConversationCreated | ConversationCreatedV1 | ConversationImported, stamp: Stamp) -> None:
    for span in event.spans:
        db.execute(_INSERT, (event.conversation_id, span.start, span.end, span.sha256, None, 1))


@view.on(ConversationCompacted, ConversationTruncated)
def _edited(db: Db, event: ConversationCompacted | ConversationTruncated, stamp: Stamp) -> None:
    db.execute(_INSERT, (event.conversation_id, event.span.start, event.span.end, event.span.sha256, None, 1))


@view.on(RunSettled)
def _run_settled(db: Db, event: RunSettled, stamp: Stamp) -> None:
    if span := event.span:
        completed = int(event.kind == "completed")
        db.execute(_INSERT, (event.conversation_id, span.start, span.end, span.sha256, event.run_id, completed))


view.delete_on(ConversationErasure, "conversation_id", "spans")


@view.on(ConversationRewritten)
def _rewritten(db: Db, event: ConversationRewritten, stamp: Stamp) -> None:
    for run_id, span in [(None, event.header), *((kept.run_id, kept.span) for kept in event.kept)]:
        if span:
            completed = scalar(db, "SELECT status FROM runs WHERE run_id = ?", run_id) in (None, "completed")
            db.execute(_INSERT, (event.conversation_id, span.start, span.end, span.sha256, run_id, int(completed)))


@view.on(AgentDeleted)
def _agent_deleted(db: Db, event: AgentDeleted, stamp: Stamp) -> None:
    owned = "SELECT conversation_id FROM conversations WHERE agent_id = ?"
    db.execute(f"DELETE FROM spans WHERE conversation_id IN ({owned})", (event.agent_id,))


def committed(db: Db, conversation_id: str) -> int:
    query = "SELECT end_at FROM spans WHERE conversation_id = ? ORDER BY start_at DESC LIMIT 1"
    return scalar(db, query, conversation_id) or 0


def with_entries(db: Db, conversation_ids: list[str]) -> set[str]:
    """Those that have more than their header, which is a span of its own."""
    query = """SELECT value FROM json_each(?)
        WHERE EXISTS (SELECT 1 FROM spans WHERE conversation_id = value AND start_at > 0)"""
    return {one for (one,) in db.execute(query, (to_json(conversation_ids),))}


def has(db: Db, conversation_id: str, span: Span) -> bool:
    query = "SELECT sha256 FROM spans WHERE conversation_id = ? AND start_at = ?"
    return bool(scalar(db, query, conversation_id, span.start) == span.sha256)


def newest_first(db: Db, conversation_id: str, before: int) -> Iterator[Written]:
    """Fetched in whole pages, because a cursor that its reader abandons would keep the snapshot open."""
    query = f"""SELECT start_at, end_at, sha256, run_id, completed FROM spans
        WHERE conversation_id = ? AND start_at < ? ORDER BY start_at DESC LIMIT {_ROWS_AT_ONCE}"""
    while before and (rows := db.execute(query, (conversation_id, before)).fetchall()):
        yield from starmap(Written, rows)
        before = rows[-1][0]


def oldest_first(db: Db, conversation_id: str) -> list[Written]:
    return list(newest_first(db, conversation_id, committed(db, conversation_id)))[::-1]


def starting_at(db: Db, conversation_id: str, start: int) -> Span:
    return next(newest_first(db, conversation_id, start + 1))
