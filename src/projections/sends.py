"""The outbox."""

from itertools import starmap

from ..events.send import Send, SendDeferred, SendEnded, SendKind, SendRequested, SendStarted
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar

_OPEN = "status IN ('pending', 'sending')"

view = View(
    {
        "sends": """position INTEGER PRIMARY KEY, send_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL, chat_id BIGINT,
            kind TEXT NOT NULL, run_id TEXT, result_id TEXT, approval_id TEXT, text TEXT, status TEXT NOT NULL,
            error TEXT, tries INTEGER NOT NULL DEFAULT 0, retry_at BIGINT NOT NULL DEFAULT 0,
            deferred_at BIGINT NOT NULL DEFAULT 0, try_position BIGINT, try_error TEXT"""
    },
    indexes=(
        f"INDEX sends_open ON sends (position) WHERE {_OPEN}",
        "INDEX sends_tried ON sends ((chat_id IS NULL), try_position) WHERE try_position IS NOT NULL",
    ),
    texts=("sends.text", "sends.error", "sends.try_error"),
)


@view.on(SendRequested)
def _requested(db: Db, event: SendRequested, stamp: Stamp) -> None:
    db.execute(
        """INSERT INTO sends (position, send_id, agent_id, chat_id, kind, run_id, result_id, approval_id, text, status)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'pending')""",
        (
            *(stamp.position, event.send_id, event.agent_id, event.chat_id, event.kind),
            *(event.run_id, event.result_id, event.approval_id, event.text),
        ),
    )


@view.on(SendStarted)
def _started(db: Db, event: SendStarted, stamp: Stamp) -> None:
    db.execute("UPDATE sends SET status = 'sending', tries = tries + 1 WHERE send_id = ?", (event.send_id,))


@view.on(SendDeferred)
def _deferred(db: Db, event: SendDeferred, stamp: Stamp) -> None:
    db.execute(
        """UPDATE sends SET status = 'pending', retry_at = ?, deferred_at = ?, try_position = ?, try_error = ?
            WHERE send_id = ?""",
        (event.retry_at, stamp.at, stamp.position, event.error, event.send_id),
    )


@view.on(SendEnded)
def _ended(db: Db, event: SendEnded, stamp: Stamp) -> None:
    """Only a try says something about its channel. `error` is why a send was withdrawn while it waited."""
    status = "failed" if event.error else "sent"
    db.execute(
        """UPDATE sends SET status = ?, try_position = ?, try_error = ?, text = NULL
            WHERE send_id = ? AND status = 'sending'""",
        (status, stamp.position, event.error, event.send_id),
    )
    db.execute(
        "UPDATE sends SET status = ?, error = ?, text = NULL WHERE send_id = ? AND status = 'pending'",
        (status, event.error, event.send_id),
    )


def get(db: Db, send_id: str) -> Send:
    return _where(db, "send_id = ?", send_id)[0]


def all_open(db: Db) -> list[Send]:
    return _where(db, f"{_OPEN} ORDER BY position")


def any_after(db: Db, kind: SendKind, position: int) -> bool:
    return scalar(db, "SELECT 1 FROM sends WHERE position > ? AND kind = ?", position, kind) is not None


def next_pending(db: Db, now: int, *, to_chat: bool) -> tuple[str, int] | None:
    """The id of the send that goes next, and when. New ones go before retries, which a clock set back makes due."""
    query = f"""SELECT send_id, CASE WHEN ? BETWEEN deferred_at AND retry_at THEN retry_at ELSE ? END AS due FROM sends
        WHERE {_OPEN} AND status = 'pending' AND {_channel(to_chat)} ORDER BY due, tries, position LIMIT 1"""
    found: tuple[str, int] | None = db.execute(query, (now, now)).fetchone()
    return found


def last_error(db: Db, *, to_chat: bool) -> str | None:
    """The text id of why the channel's newest try failed, if it did."""
    query = f"""SELECT try_error FROM sends WHERE try_position IS NOT NULL AND (chat_id IS NULL) = {int(not to_chat)}
        ORDER BY try_position DESC LIMIT 1"""
    error: str | None = scalar(db, query)
    return error


def _channel(to_chat: bool) -> str:
    return "chat_id IS NOT NULL" if to_chat else "chat_id IS NULL"


def _where(db: Db, condition: str, *values: object) -> list[Send]:
    columns = "send_id, agent_id, chat_id, kind, run_id, result_id, approval_id, text, status, tries"
    return list(starmap(Send, db.execute(f"SELECT {columns} FROM sends WHERE {condition}", values)))
