"""The leases that something other than a run holds."""

from typing import NamedTuple

from ..events.lease import LeaseReleased, LeaseTaken
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View

view = View(
    {"leases": "agent_id TEXT NOT NULL, conversation_id TEXT, purpose TEXT, UNIQUE (agent_id, conversation_id)"}
)


class Lease(NamedTuple):
    agent_id: str
    conversation_id: str | None  # None holds the whole Agent


@view.on(LeaseTaken)
def _taken(db: Db, event: LeaseTaken, stamp: Stamp) -> None:
    db.execute("INSERT INTO leases VALUES (?, ?, ?)", (event.agent_id, event.conversation_id, event.purpose))


@view.on(LeaseReleased)
def _released(db: Db, event: LeaseReleased, stamp: Stamp) -> None:
    query = "DELETE FROM leases WHERE agent_id = ?1 AND (?2 IS NULL OR conversation_id = ?2)"
    db.execute(query, (event.agent_id, event.conversation_id))


def held(db: Db, agent_id: str) -> set[str | None]:
    """The `conversation_id` of each of the Agent's leases."""
    return {one for (one,) in db.execute("SELECT conversation_id FROM leases WHERE agent_id = ?", (agent_id,))}


def taking_slots(db: Db, agent_id: str) -> set[str | None]:
    """Like `held`, without recordings: they ask nothing of the Agent, so they keep no other conversation waiting."""
    query = "SELECT conversation_id FROM leases WHERE agent_id = ? AND purpose != 'record'"
    return {one for (one,) in db.execute(query, (agent_id,))}


def every(db: Db) -> list[Lease]:
    return [Lease(*row) for row in db.execute("SELECT agent_id, conversation_id FROM leases")]
