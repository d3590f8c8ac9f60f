"""Each Agent's selection."""

from ..events.agent import AgentCreated, AgentDeleted
from ..events.selection import SelectionChanged
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.conversations import Selection
from ..wire.errors import NotFound
from .view import View, scalar

view = View(
    {"selections": "agent_id TEXT PRIMARY KEY, conversation_id TEXT, revision BIGINT NOT NULL, previous_id TEXT"}
)


@view.on(AgentCreated)
def _agent_created(db: Db, event: AgentCreated, stamp: Stamp) -> None:
    db.execute("INSERT INTO selections VALUES (?, NULL, 0, NULL)", (event.agent_id,))


@view.on(SelectionChanged)
def _changed(db: Db, event: SelectionChanged, stamp: Stamp) -> None:
    db.execute(
        "UPDATE selections SET previous_id = conversation_id, conversation_id = ?, revision = ? WHERE agent_id = ?",
        (event.conversation_id, event.revision, event.agent_id),
    )


view.delete_on(AgentDeleted, "agent_id", "selections")


def get(db: Db, agent_id: str) -> Selection:
    if row := db.execute("SELECT conversation_id, revision FROM selections WHERE agent_id = ?", (agent_id,)).fetchone():
        return Selection(*row)
    raise NotFound("The Agent was deleted.")


def previous(db: Db, agent_id: str) -> Selection:
    before = scalar(db, "SELECT previous_id FROM selections WHERE agent_id = ?", agent_id)
    return Selection(before, get(db, agent_id).revision - 1)
