"""Going back to a conversation."""

from ...events import agent, selection
from ...projections import conversations, runs, selections
from ...storage.transaction import Transaction
from ...wire.conversations import ConversationAndSelection, Select
from ..store import Store
from . import history, keys
from .conversations import with_selection


async def select(
    store: Store, actor: str, agent_id: str, conversation_id: str, asked: Select
) -> ConversationAndSelection:
    await history.check_ahead(store, agent_id, conversation_id)
    return await store.write(actor, _select, agent_id, conversation_id, asked)


def _select(tx: Transaction, agent_id: str, conversation_id: str, asked: Select) -> ConversationAndSelection:
    conversations.get(tx.db, agent_id, conversation_id)
    keys.require_selectable(tx.db, conversation_id)
    current, expected = selections.get(tx.db, agent_id), asked.expected_selection.as_selection()
    is_repeat = current.conversation_id == conversation_id and expected == selections.previous(tx.db, agent_id)
    if not is_repeat:
        selection.require(current, expected)
    if current.conversation_id != conversation_id:
        agent.require_idle(runs.workload_at(tx.db, agent_id, current.conversation_id, conversation_id))
        with history.opened_in_writer(tx, agent_id, conversation_id):
            tx.emit(selection.select(agent_id, current, conversation_id))
    return with_selection(tx.db, agent_id, conversation_id)
