"""Whose each conversation is or was. A row outlives its conversation, because that conversation's results do."""

from ..events.conversation import ConversationKeyed
from ..events.erasure import UserErased
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View

view = View(
    {"user_conversations": "conversation_id TEXT PRIMARY KEY, user TEXT NOT NULL, UNIQUE (user, conversation_id)"}
)
OF_USER = "conversation_id IN (SELECT conversation_id FROM user_conversations WHERE user = ?)"


@view.on(ConversationKeyed)
def _keyed(db: Db, event: ConversationKeyed, stamp: Stamp) -> None:
    if event.user:
        db.execute("INSERT INTO user_conversations VALUES (?, ?)", (event.conversation_id, event.user.hash))


view.delete_on(UserErased, "user", "user_conversations")


def is_known(db: Db, user: str) -> bool:
    return db.execute("SELECT 1 FROM user_conversations WHERE user = ?", (user,)).fetchone() is not None


def known(db: Db) -> set[str]:
    return {user for (user,) in db.execute("SELECT DISTINCT user FROM user_conversations")}


def conversations_of(db: Db, user: str) -> dict[str, str]:
    """Those that are not erased, each with its Agent's id."""
    return dict(db.execute("SELECT conversation_id, agent_id FROM conversations WHERE user_hash = ?", (user,)))


def released_result_ids(db: Db, user: str) -> list[str]:
    """Those that still have bytes."""
    query = f"SELECT result_id FROM results WHERE released_at IS NOT NULL AND deleted_at IS NULL AND {OF_USER}"
    return [result_id for (result_id,) in db.execute(query, (user,))]
