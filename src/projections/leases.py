"""The leases that something other than a run holds."""

from typing import NamedTuple

from ..events.lease import LeaseReleased, LeaseTaken
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View

view = View({"leases": "agent_id TEXT PRIMARY KEY, conversation_id TEXT"})


class Lease(NamedTuple):
    agent_id: str
    conversation_id: str | None


@view.on(LeaseTaken)
def _taken(db: Db, event: LeaseTaken, stamp: Stamp) -> None:
    db.execute("INSERT INTO leases VALUES (?, ?)", (event.agent_id, event.conversation_id))


view.delete_on(LeaseReleased, "agent_id", "leases")


def find(db: Db, agent_id: str) -> Lease | None:
    row = db.execute("SELECT * FROM leases WHERE agent_id = ?", (agent_id,)).fetchone()
    return Lease(*row) if row else None


def every(db: Db) -> list[Lease]:
    return [Lease(*row) for row in db.execute("SELECT * FROM leases")]
