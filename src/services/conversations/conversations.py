"""Making, naming and listing conversations."""

from collections.abc import Sequence
from uuid import uuid4

from ...events import agent, selection
from ...events import conversation as rules
from ...events.base import Span
from ...events.conversation import ConversationCreated, ConversationRenamed, Creation
from ...projections import conversations, runs, selections, teams
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.transcript import span_of
from ...wire.base import Page
from ...wire.conversations import (
    Conversation,
    ConversationAndSelection,
    ConversationList,
    NewConversation,
    Rename,
    Shown,
)
from ...wire.errors import ConversationRequired
from ..agents import sources
from . import keys


def new(tx: Transaction, agent_id: str, new: NewConversation) -> ConversationAndSelection:
    conversation_id, expected = str(new.request_id), new.expected_selection.as_selection()
    title = None if new.title is None else rules.valid_title(new.title)
    request = Creation(expected.conversation_id, expected.revision, title is not None, new.source_id)
    if not rules.is_repeat(conversations.provenance(tx.db, conversation_id), agent_id, request, title):
        current = selections.get(tx.db, agent_id)
        selection.require(current, expected)
        agent.require_idle(runs.workload_at(tx.db, agent_id, current.conversation_id))
        begin(tx, agent_id, conversation_id, title, request)
        if new.source_id:
            sources.pin(tx, agent_id, conversation_id, new.source_id)
        tx.emit(selection.select(agent_id, current, conversation_id))
    return with_selection(tx.db, agent_id, conversation_id)


def with_selection(db: Db, agent_id: str, conversation_id: str) -> ConversationAndSelection:
    return ConversationAndSelection(conversations.get(db, agent_id, conversation_id), selections.get(db, agent_id))


def begin(
    tx: Transaction, agent_id: str, conversation_id: str, title: str | None = None, request: Creation | None = None
) -> None:
    """Make a conversation and its transcript, without selecting it."""
    header = pi.header_line(conversation_id, str(teams.workspace_of(tx.db, tx.home, agent_id)), tx.now)
    with tx.new_file(tx.home.transcript(agent_id, conversation_id)) as file:
        file.write(header)
    record_creation(tx, agent_id, conversation_id, title, [span_of(0, header)], request)


def keyed_or_new(tx: Transaction, agent_id: str, key: str | None, user_id: str | None, title: str | None = None) -> str:
    """The conversation that a key names. If it names none, or there is no key, one is made, and not selected."""
    if key and (found := keys.find(tx.db, agent_id, key, user_id)):
        return found
    begin(tx, agent_id, conversation_id := str(uuid4()), title)
    keys.attach(tx, agent_id, conversation_id, key, user_id)
    return conversation_id


def record_creation(
    tx: Transaction,
    agent_id: str,
    conversation_id: str,
    title: str | None,
    spans: Sequence[Span],
    request: Creation | None,
    summary_at: int | None = None,
) -> None:
    title_id, number = texts.put_str(tx.db, title), conversations.made(tx.db, agent_id) + 1
    tx.emit([ConversationCreated(conversation_id, agent_id, title_id, number, tuple(spans), request, summary_at)])


def selected(db: Db, agent_id: str) -> str:
    if conversation_id := selections.get(db, agent_id).conversation_id:
        return conversation_id
    raise ConversationRequired("No conversation is selected. Send a message, or start a conversation.")


def selected_or_first(tx: Transaction, agent_id: str) -> str:
    """The selected conversation. On an empty selection, a first one is made and selected."""
    current = selections.get(tx.db, agent_id)
    if current.conversation_id:
        return current.conversation_id
    begin(tx, agent_id, conversation_id := str(uuid4()))
    tx.emit(selection.select(agent_id, current, conversation_id))
    return conversation_id


def rename(tx: Transaction, agent_id: str, conversation_id: str, change: Rename) -> Conversation:
    title = rules.valid_title(change.title)
    revision = change.expected_title_revision
    if rules.needs_renaming(conversations.get(tx.db, agent_id, conversation_id), title, revision):
        tx.emit([ConversationRenamed(conversation_id, agent_id, texts.put(tx.db, title.encode()), revision + 1)])
    return conversations.get(tx.db, agent_id, conversation_id)


def page(
    db: Db, agent_id: str, page: Page, key: str | None = None, user_id: str | None = None, show: Shown = "all"
) -> ConversationList:
    if key:
        one = keys.find(db, agent_id, key, user_id)
        named = [conversations.get(db, agent_id, one)] if one and conversations.is_shown(db, one, show) else []
        found, total = page.of(named), len(named)
    elif user_id:
        found, total = conversations.page_of_user(db, agent_id, keys.user_hash(db, user_id), page, show)
    else:
        found, total = conversations.page(db, agent_id, page, show), conversations.count(db, agent_id, show)
    return ConversationList(total, page.limit, page.offset, found, selections.get(db, agent_id))
