"""Going back to a conversation, or on from a copy of one."""

import hashlib
from itertools import dropwhile

from ...events import agent, selection
from ...events import conversation as rules
from ...events.conversation import ConversationCreated, ConversationPinned, Creation
from ...projections import conversations, runs, selections, spans, teams
from ...storage import pi
from ...storage.new_transcript import NewTranscript
from ...storage.transaction import Transaction
from ...wire.conversations import Conversation, ConversationAndSelection, Fork, Select
from ...wire.errors import NotFound
from ...wire.limits import TITLE_CHARACTERS
from . import history
from .conversations import with_selection

_COPY = " (fork)"


def select(tx: Transaction, agent_id: str, conversation_id: str, asked: Select) -> ConversationAndSelection:
    conversations.get(tx.db, agent_id, conversation_id)
    current, expected = selections.get(tx.db, agent_id), asked.expected_selection.as_selection()
    is_repeat = current.conversation_id == conversation_id and expected == selections.previous(tx.db, agent_id)
    if not is_repeat:
        selection.require(current, expected)
    if current.conversation_id != conversation_id:
        agent.require_idle(runs.workload(tx.db, agent_id))
        with history.opened(tx.db, tx.home, agent_id, conversation_id):
            tx.emit(selection.select(agent_id, current, conversation_id))
    return with_selection(tx.db, agent_id, conversation_id)


def fork(tx: Transaction, agent_id: str, original_id: str, asked: Fork) -> ConversationAndSelection:
    conversation_id, expected = str(asked.request_id), asked.expected_selection.as_selection()
    title = None if asked.title is None else rules.valid_title(asked.title)
    # A digest, because a message's id salts the hash of its words and must go when they are erased.
    point = asked.message_id and hashlib.sha256(asked.message_id.encode()).hexdigest()[:8]
    request = Creation(expected.conversation_id, expected.revision, title, fork_of=original_id, fork_point=point)
    if not rules.is_repeat(conversations.provenance(tx.db, conversation_id), agent_id, request):
        original, current = conversations.get(tx.db, agent_id, original_id), selections.get(tx.db, agent_id)
        selection.require(current, expected)
        agent.require_idle(runs.workload(tx.db, agent_id))
        copy = _copy(tx, original, conversation_id, asked.message_id)
        title = title or original.title[: TITLE_CHARACTERS - len(_COPY)] + _COPY
        tx.emit([ConversationCreated(conversation_id, agent_id, title, tuple(copy.spans), request, copy.summary_at)])
        if original.source_id:
            tx.emit([ConversationPinned(conversation_id, agent_id, original.source_id)])
        tx.emit(selection.select(agent_id, current, conversation_id))
    return with_selection(tx.db, agent_id, conversation_id)


def _copy(tx: Transaction, original: Conversation, conversation_id: str, last: str | None) -> NewTranscript:
    """The lines of the current branch, as they are."""
    workspace = teams.workspace_of(tx.db, tx.home, original.agent_id)
    with history.opened(tx.db, tx.home, original.agent_id, original.id) as transcript:
        branch = (entry.id for entry, _ in history.backwards(tx.db, original.id, transcript))
        wanted = set(dropwhile(lambda entry_id: last not in (None, entry_id), branch))
        if last and not wanted:
            raise NotFound(
                f"This conversation has no message {last!r}. `turnlog conversation show --json` has their ids."
            )
        with tx.new_file(tx.home.transcript(original.agent_id, conversation_id)) as file:
            copy = NewTranscript(file, pi.header_line(conversation_id, str(workspace), tx.now))
            for span in spans.oldest_first(tx.db, original.id)[1:]:
                for line in transcript.read(span).split(b"\n")[:-1]:
                    if (entry := pi.decode_entry(line)).id in wanted:
                        copy.add(line + b"\n", is_summary=entry.type == "compaction")
            copy.cut()
    return copy
