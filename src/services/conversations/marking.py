"""Pinning conversations to the top of the list, and archiving them out of it."""

from ...events import conversation as rules
from ...projections import conversations
from ...storage.transaction import Transaction
from ...wire.conversations import Marked, Marks
from ...wire.errors import InvalidRequest


def mark(tx: Transaction, agent_id: str, asked: Marks) -> Marked:
    if asked.pinned is None and asked.archived is None:
        raise InvalidRequest("Give `pinned` or `archived`.")
    if asked.pinned and asked.archived:
        raise InvalidRequest("A conversation is pinned or archived, never both. Set one of them.")
    ids = list(dict.fromkeys(one.lower() for one in asked.ids))
    for conversation_id in ids:
        tx.emit(rules.mark(conversations.get(tx.db, agent_id, conversation_id), asked.pinned, asked.archived))
    return Marked([conversations.get(tx.db, agent_id, one) for one in ids])
