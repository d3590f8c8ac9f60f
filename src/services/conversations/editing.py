"""Compact, truncate and switch. Each appends one entry to the selected transcript, under its conversation's lease."""

from contextlib import closing

from ...events.base import Span
from ...events.branch import ConversationSwitched
from ...events.conversation import ConversationCompacted, ConversationTruncated
from ...projections import conversations
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.appender import Appender
from ...wire.errors import InvalidRequest
from . import history


def count_messages(db: Db, home: Home, agent_id: str, conversation_id: str) -> int:
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        return history.count(db, conversation_id, transcript)


def cut_point(db: Db, home: Home, agent_id: str, conversation_id: str, drop: int) -> tuple[str | None, int | None]:
    """The last message that stays when `drop` go, and where the newest summary up to it lies."""
    if drop < 0:
        raise InvalidRequest(f"keepCount is {-drop} more than the conversation has messages.")
    leaf, is_summarised = None, conversations.summary_at(db, conversation_id) is not None
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        for entry, span in history.backwards(db, conversation_id, transcript):
            if leaf is None and pi.as_message(entry) and (drop := drop - 1) < 0:
                leaf = entry.id
            if leaf and not is_summarised:
                break
            if leaf and span and entry.type == "compaction":
                return leaf, span.start
    return leaf, None


def truncate(tx: Transaction, agent_id: str, conversation_id: str, leaf: str | None, summary_at: int | None) -> None:
    span = _append(tx, agent_id, conversation_id, pi.branch_entry(leaf, tx.now))
    tx.emit([ConversationTruncated(conversation_id, agent_id, span, summary_at)])


def switch(tx: Transaction, agent_id: str, conversation_id: str, leaf: str, summary_at: int | None) -> None:
    span = _append(tx, agent_id, conversation_id, pi.branch_entry(leaf, tx.now))
    tx.emit([ConversationSwitched(conversation_id, agent_id, span, summary_at)])


def last_entry_id(db: Db, home: Home, agent_id: str, conversation_id: str) -> str | None:
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        return history.leaf(db, conversation_id, transcript)


def compact(
    tx: Transaction, agent_id: str, conversation_id: str, leaf: str | None, summary: str, tokens_before: int
) -> None:
    span = _append(tx, agent_id, conversation_id, pi.compaction_entry(summary, tokens_before, leaf, tx.now))
    tx.emit([ConversationCompacted(conversation_id, agent_id, span)])


def _append(tx: Transaction, agent_id: str, conversation_id: str, entry: pi.Entry) -> Span:
    path, torn = tx.home.transcript(agent_id, conversation_id), tx.home.torn_lines(agent_id, conversation_id)
    with (
        history.opened_in_writer(tx, agent_id, conversation_id, write=True) as transcript,
        closing(Appender(transcript, path, torn)) as appender,
    ):
        appender.append(entry)
        appender.sync()
        return appender.cut()
