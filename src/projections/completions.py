"""What Chat Completions clients asked and were answered, so that a retry or a repeated history finds its run.

No index holds a hash of messages, because SQLite keeps copies of deleted index rows. The index narrows by caller and
rough size, and the hashes are compared where they can be erased.
"""

from typing import NamedTuple

from ..events.agent import AgentDeleted
from ..events.completion import CompletionAnswered, CompletionAsked
from ..events.erasure import ConversationErasure
from ..storage import texts
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import MAX_INTEGER
from . import conversations
from .view import View, scalar

RETRY_MILLISECONDS = 15 * 60 * 1000  # OpenAI's clients wait ten minutes before they try again
UNANSWERED = MAX_INTEGER

view = View(
    {
        "completions": """position INTEGER PRIMARY KEY, run_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            conversation_id TEXT NOT NULL, actor TEXT NOT NULL, user_hash TEXT NOT NULL, asked TEXT NOT NULL,
            asked_size BIGINT NOT NULL, answered_at BIGINT NOT NULL, answered TEXT, answered_size BIGINT, system TEXT"""
    },
    indexes=(
        "INDEX completions_asked ON completions (agent_id, actor, user_hash, asked_size, answered_at)",
        "INDEX completions_answered ON completions (agent_id, actor, user_hash, answered_size)",
        "INDEX completions_by_conversation ON completions (conversation_id, answered_at)",
    ),
    texts=("completions.asked", "completions.answered", "completions.system"),
)
_OF_CALLER = "agent_id = ? AND actor = ? AND user_hash = ?"


class Caller(NamedTuple):
    agent_id: str
    actor: str
    user_hash: str


class Mark(NamedTuple):
    digest: bytes
    size: int


@view.on(CompletionAsked)
def _asked(db: Db, event: CompletionAsked, stamp: Stamp) -> None:
    past_retrying = (event.conversation_id, stamp.at - RETRY_MILLISECONDS)
    db.execute("DELETE FROM completions WHERE conversation_id = ? AND answered_at < ?", past_retrying)
    db.execute(
        "INSERT INTO completions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?)",
        (
            *(stamp.position, event.run_id, event.agent_id, event.conversation_id, stamp.actor),
            *(conversations.user_hash(db, event.conversation_id) or "", event.mark.digest, event.mark.size, UNANSWERED),
            event.system,
        ),
    )


@view.on(CompletionAnswered)
def _answered(db: Db, event: CompletionAnswered, stamp: Stamp) -> None:
    mark = (event.mark.digest, event.mark.size) if event.mark else (None, None)
    query = "UPDATE completions SET answered_at = ?, answered = ?, answered_size = ? WHERE run_id = ?"
    db.execute(query, (stamp.at, *mark, event.run_id))


# A hash covers all earlier messages, so those of the runs that a clear keeps go too.
view.delete_on(ConversationErasure, "conversation_id", "completions")
view.delete_on(AgentDeleted, "agent_id", "completions")


def has(db: Db, run_id: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM completions WHERE run_id = ?", run_id))


def system_of(db: Db, run_id: str) -> str | None:
    return texts.get_str(db, scalar(db, "SELECT system FROM completions WHERE run_id = ?", run_id))


def files_held(db: Db, run_id: str) -> int:
    """How many of a run's files wait for a decision."""
    query = "SELECT COUNT(*) FROM results CROSS JOIN approvals USING (result_id) WHERE results.run_id = ?"
    return int(scalar(db, f"{query} AND status = 'pending'", run_id))


def last_asked(db: Db, caller: Caller, mark: Mark, answered_since: int) -> str | None:
    """The newest run of this request that has no answer yet or got it lately."""
    query = f"""SELECT run_id FROM completions INDEXED BY completions_asked
        CROSS JOIN texts ON id = asked
        WHERE {_OF_CALLER} AND body = ? AND asked_size = ? AND answered_at >= ? ORDER BY position DESC LIMIT 1"""
    found: str | None = scalar(db, query, *caller, *mark, answered_since)
    return found


def answered_with(db: Db, caller: Caller, mark: Mark) -> list[tuple[str, str]]:
    """The runs after which a client had this history, each with its conversation."""
    query = f"""SELECT run_id, conversation_id FROM completions CROSS JOIN texts ON id = answered
        WHERE {_OF_CALLER} AND body = ? AND answered_size = ?"""
    return db.execute(query, (*caller, *mark)).fetchall()
