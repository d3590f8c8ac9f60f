"""The followed folders."""

from ..events.agent import AgentDeleted
from ..events.follow import FollowAdded, FollowPaused, FollowRemoved
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.errors import NotFound
from ..wire.follows import Follow
from .view import View, matching

view = View(
    {
        "follows": """position INTEGER PRIMARY KEY, follow_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            path TEXT NOT NULL, created_at BIGINT NOT NULL, state TEXT NOT NULL"""
    }
)


@view.on(FollowAdded)
def _added(db: Db, event: FollowAdded, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO follows VALUES (?, ?, ?, ?, ?, 'following')",
        (stamp.position, event.follow_id, event.agent_id, event.path, stamp.at),
    )


@view.on(FollowPaused)
def _paused(db: Db, event: FollowPaused, stamp: Stamp) -> None:
    db.execute("UPDATE follows SET state = 'paused' WHERE follow_id = ?", (event.follow_id,))


view.delete_on(FollowRemoved, "follow_id", "follows")
view.delete_on(AgentDeleted, "agent_id", "follows")


def of_agent(db: Db, agent_id: str | None) -> list[Follow]:
    """Newest first, and without what only the running daemon knows. Without an Agent, everybody's."""
    where, values = matching(agent_id=agent_id)
    rows = db.execute(f"SELECT * FROM follows WHERE {where} ORDER BY position DESC", values)
    return [Follow(*row[1:]) for row in rows]


def active(db: Db) -> list[Follow]:
    return [follow for follow in of_agent(db, None) if follow.state != "paused"]


def get(db: Db, agent_id: str, follow_id: str) -> Follow:
    for follow in of_agent(db, agent_id):
        if follow.id == follow_id.lower():
            return follow
    raise NotFound(f"This Agent has no follow {follow_id!r}. See `turnlog follow list`.")
