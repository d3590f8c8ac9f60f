"""The uploads of the runs that are kept."""

from ..events.agent import AgentDeleted
from ..events.erasure import ConversationErasure
from ..events.team import TeamDeleted
from ..events.upload import UploadSaved
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar

view = View(
    {
        "uploads": """position INTEGER PRIMARY KEY, run_id TEXT NOT NULL, agent_id TEXT NOT NULL,
            team_id TEXT NOT NULL, receipt TEXT NOT NULL, UNIQUE (run_id, position)"""
    },
    texts=("uploads.receipt",),
)


@view.on(UploadSaved)
def _saved(db: Db, event: UploadSaved, stamp: Stamp) -> None:
    row = (stamp.position, event.run_id, event.agent_id, event.team_id, event.receipt)
    db.execute("INSERT INTO uploads VALUES (?, ?, ?, ?, ?)", row)


@view.on(ConversationErasure)
def _erased(db: Db, event: ConversationErasure, stamp: Stamp) -> None:
    db.executemany("DELETE FROM uploads WHERE run_id = ?", [(run_id,) for run_id in event.run_ids])


view.delete_on(AgentDeleted, "agent_id", "uploads")
view.delete_on(TeamDeleted, "team_id", "uploads")


_WITH_USERS = "uploads LEFT JOIN runs USING (run_id) LEFT JOIN user_conversations USING (conversation_id)"


def places_of_run(db: Db, run_id: str) -> list[tuple[str, str | None]]:
    """Each is a Team, and the end user in whose folder the upload lies."""
    return db.execute(f"SELECT team_id, user FROM {_WITH_USERS} WHERE run_id = ?", (run_id,)).fetchall()


def receipts_in(db: Db, team_id: str, user: str | None) -> list[str]:
    """Text ids, oldest first."""
    query = f"SELECT receipt FROM {_WITH_USERS} WHERE team_id = ? AND user IS ? ORDER BY uploads.position"
    return [receipt for (receipt,) in db.execute(query, (team_id, user))]


def receipts_of_run(db: Db, run_id: str) -> list[str]:
    query = "SELECT receipt FROM uploads WHERE run_id = ? ORDER BY position"
    return [receipt for (receipt,) in db.execute(query, (run_id,))]


def receipts_of_conversation(db: Db, conversation_id: str) -> list[str]:
    query = """SELECT receipt FROM conversations JOIN runs USING (agent_id, conversation_id) JOIN uploads USING (run_id)
        WHERE conversation_id = ?"""
    return [receipt for (receipt,) in db.execute(query, (conversation_id,))]


def count(db: Db, agent_id: str) -> int:
    return int(scalar(db, "SELECT COUNT(*) FROM uploads WHERE agent_id = ?", agent_id))
