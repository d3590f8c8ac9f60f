"""The paired Telegram chats, and their messages. One that is not yet handled still has its content."""

from itertools import starmap
from typing import NamedTuple

from ..events.telegram import ChatPaired, ChatUnpaired, UpdateHandled, UpdateReceived
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.pairings import Pairing
from .view import View, matching, scalar

view = View(
    {
        "pairings": "chat_id BIGINT PRIMARY KEY, agent_id TEXT NOT NULL, created_at BIGINT NOT NULL, position BIGINT",
        "updates": """position INTEGER PRIMARY KEY, update_id TEXT NOT NULL UNIQUE, chat_id BIGINT NOT NULL,
            agent_id TEXT NOT NULL, conversation_id TEXT NOT NULL, content TEXT""",
    },
    indexes=("INDEX updates_open ON updates (position) WHERE content IS NOT NULL",),
    texts=("updates.content",),
)


class OpenUpdate(NamedTuple):
    id: str
    chat_id: int
    agent_id: str
    conversation_id: str
    content: str


@view.on(ChatPaired)
def _paired(db: Db, event: ChatPaired, stamp: Stamp) -> None:
    db.execute("INSERT INTO pairings VALUES (?, ?, ?, ?)", (event.chat_id, event.agent_id, stamp.at, stamp.position))


view.delete_on(ChatUnpaired, "chat_id", "pairings")


@view.on(UpdateReceived)
def _received(db: Db, event: UpdateReceived, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO updates VALUES (?, ?, ?, ?, ?, ?)",
        (stamp.position, event.update_id, event.chat_id, event.agent_id, event.conversation_id, event.content),
    )


@view.on(UpdateHandled)
def _handled(db: Db, event: UpdateHandled, stamp: Stamp) -> None:
    db.execute("UPDATE updates SET content = NULL WHERE update_id = ?", (event.update_id,))


def agent_of(db: Db, chat_id: int) -> str | None:
    agent_id: str | None = scalar(db, "SELECT agent_id FROM pairings WHERE chat_id = ?", chat_id)
    return agent_id


def pairings(db: Db, agent_id: str | None = None) -> list[Pairing]:
    """Newest first."""
    where, values = matching(agent_id=agent_id)
    query = f"SELECT chat_id, agent_id, created_at FROM pairings WHERE {where} ORDER BY position DESC"
    return list(starmap(Pairing, db.execute(query, values)))


def was_received(db: Db, update: str) -> bool:
    return scalar(db, "SELECT 1 FROM updates WHERE update_id = ?", update) is not None


def open_updates(db: Db) -> list[OpenUpdate]:
    rows = db.execute("SELECT * FROM updates WHERE content IS NOT NULL ORDER BY position")
    return [OpenUpdate(*row[1:]) for row in rows]
