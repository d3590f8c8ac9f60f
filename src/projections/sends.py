"""The outbox."""

from itertools import starmap

from ..events.send import Send, SendEnded, SendRequested, SendStarted
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar

_OPEN = "status IN ('pending', 'sending')"

view = View(
    {
        "sends": """position INTEGER PRIMARY KEY, send_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL, chat_id BIGINT,
            kind TEXT NOT NULL, run_id TEXT, result_id TEXT, approval_id TEXT, text TEXT, status TEXT NOT NULL,
            error TEXT"""
    },
    indexes=(f"INDEX sends_open ON sends (position) WHERE {_OPEN}",),
    texts=("sends.text", "sends.error"),
)


@view.on(SendRequested)
def _requested(db: Db, event: SendRequested, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO sends VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'pending', NULL)",
        (
            *(stamp.position, event.send_id, event.agent_id, event.chat_id, event.kind),
            *(event.run_id, event.result_id, event.approval_id, event.text),
        ),
    )


@view.on(SendStarted)
def _started(db: Db, event: SendStarted, stamp: Stamp) -> None:
    db.execute("UPDATE sends SET status = 'sending' WHERE send_id = ?", (event.send_id,))


@view.on(SendEnded)
def _ended(db: Db, event: SendEnded, stamp: Stamp) -> None:
    status = "failed" if event.error else "sent"
    db.execute(
        "UPDATE sends SET status = ?, error = ?, text = NULL WHERE send_id = ?", (status, event.error, event.send_id)
    )


def get(db: Db, send_id: str) -> Send:
    return _where(db, "send_id = ?", send_id)[0]


def all_open(db: Db) -> list[Send]:
    return _where(db, f"{_OPEN} ORDER BY position")


def next_pending(db: Db, *, to_chat: bool) -> Send | None:
    found = _where(db, f"{_OPEN} AND status = 'pending' AND {_channel(to_chat)} ORDER BY position LIMIT 1")
    return next(iter(found), None)


def last_error(db: Db, *, to_chat: bool) -> str | None:
    """The text id of why the channel's newest finished send failed, if it did."""
    query = f"SELECT error FROM sends WHERE NOT {_OPEN} AND {_channel(to_chat)} ORDER BY position DESC LIMIT 1"
    error: str | None = scalar(db, query)
    return error


def _channel(to_chat: bool) -> str:
    return "chat_id IS NOT NULL" if to_chat else "chat_id IS NULL"


def _where(db: Db, condition: str, *values: object) -> list[Send]:
    columns = "send_id, agent_id, chat_id, kind, run_id, result_id, approval_id, text, status"
    return list(starmap(Send, db.execute(f"SELECT {columns} FROM sends WHERE {condition}", values)))
