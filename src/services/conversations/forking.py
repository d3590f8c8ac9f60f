"""Going on from a copy of a conversation. A thread makes the copy, and the writer only adopts it."""

import hashlib
from collections.abc import Iterator, Sequence

from ...events import agent, selection
from ...events import conversation as rules
from ...events.base import Span
from ...events.conversation import ConversationPinned, Creation
from ...projections import conversations, runs, selections, spans, teams
from ...storage import erasure_lock
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.new_transcript import StagedTranscript, staged_transcript
from ...storage.transcripts.transcript import Transcript
from ...wire.conversations import Conversation, ConversationAndSelection, Fork, Selection
from ...wire.errors import AgentBusy, NotFound
from ...wire.limits import TITLE_CHARACTERS
from ..store import Store
from . import history, keys
from .conversations import record_creation, with_selection

COPY_ATTEMPTS = 3

_TITLE_ENDING = " (fork)"


async def fork(store: Store, actor: str, agent_id: str, original_id: str, asked: Fork) -> ConversationAndSelection:
    """An original that grows while it is copied is copied again."""
    title = None if asked.title is None else rules.valid_title(asked.title)
    fork_id, request = str(asked.request_id), _creation(original_id, asked)
    async with erasure_lock.shared_async(store.home.root):
        for _ in range(COPY_ATTEMPTS):
            if not store.read(_original_to_copy, agent_id, fork_id, request, title):
                return store.read(with_selection, agent_id, fork_id)
            workspace = store.read(teams.workspace_of, store.home, agent_id)
            with staged_transcript(store.home, pi.header_line(fork_id, str(workspace), store.clock())) as copy:
                size = await store.read_in_thread(_copy, store.home, agent_id, original_id, asked.message_id, copy)
                if forked := await store.write(actor, _adopt, agent_id, fork_id, request, title, copy, size):
                    return forked
    raise AgentBusy("The conversation kept changing while it was copied. Fork it again when its Agent is idle.")


def _creation(original_id: str, asked: Fork) -> Creation:
    expected = asked.expected_selection.as_selection()
    titled = asked.title is not None
    # A digest, because a message's id salts the hash of its words and must go when they are erased.
    point = asked.message_id and hashlib.sha256(asked.message_id.encode()).hexdigest()[:8]
    return Creation(expected.conversation_id, expected.revision, titled, fork_of=original_id, fork_point=point)


def _original_to_copy(db: Db, agent_id: str, fork_id: str, request: Creation, title: str | None) -> Conversation | None:
    """The rules of a fork, which are applied before the copy and again after it. A repeat has nothing to copy."""
    if rules.is_repeat(conversations.provenance(db, fork_id), agent_id, request, title):
        return None
    assert request.fork_of
    original = conversations.get(db, agent_id, request.fork_of)
    keys.require_selectable(db, original.id)
    expected = Selection(request.expected_conversation_id, request.expected_revision)
    selection.require(selections.get(db, agent_id), expected)
    agent.require_idle(runs.workload_at(db, agent_id, expected.conversation_id, original.id))
    return original


def _adopt(
    tx: Transaction,
    agent_id: str,
    fork_id: str,
    request: Creation,
    title: str | None,
    copy: StagedTranscript,
    original_size: int,
) -> ConversationAndSelection | None:
    """The answer is None if the copy is out of date."""
    if original := _original_to_copy(tx.db, agent_id, fork_id, request, title):
        if spans.committed(tx.db, original.id) != original_size:
            return None
        copy.hand_over(tx, tx.home.transcript(agent_id, fork_id))
        title = title or original.title[: TITLE_CHARACTERS - len(_TITLE_ENDING)] + _TITLE_ENDING
        record_creation(tx, agent_id, fork_id, title, copy.spans, request, copy.summary_at)
        if original.source_id:
            tx.emit([ConversationPinned(fork_id, agent_id, original.source_id)])
        tx.emit(selection.select(agent_id, selections.get(tx.db, agent_id), fork_id))
    return with_selection(tx.db, agent_id, fork_id)


def _copy(db: Db, home: Home, agent_id: str, original_id: str, last_id: str | None, copy: StagedTranscript) -> int:
    """Copy the lines of the current branch as they are, and return the size that the original had."""
    with history.opened(db, home, agent_id, original_id) as original:
        after_header = spans.oldest_first(db, original_id)[1:]
        branch = list(_branch_backwards(original, after_header, last_id))
        if last_id and not branch:
            raise NotFound(
                f"This conversation has no message {last_id!r}. `turnlog conversation show --json` has their ids."
            )
        for span, is_summary_by_line in reversed(branch):
            data = original.read(span)
            if len(is_summary_by_line) == data.count(b"\n") and not any(is_summary_by_line.values()):
                copy.add(data)  # nearly every span, and other threads need not wait for a loop over its lines
                continue
            for number, line in enumerate(data.split(b"\n")):
                if number in is_summary_by_line:
                    copy.add(line + b"\n", is_summary=is_summary_by_line[number])
    copy.finish()
    return original.committed


def _branch_backwards(
    original: Transcript, oldest_first: Sequence[Span], last_id: str | None
) -> Iterator[tuple[Span, dict[int, bool]]]:
    """Each span that has lines to copy, with their numbers and whether each is a summary."""
    entry_id, has_begun = None, last_id is None
    for span in reversed(oldest_first):
        links, is_summary_by_line, is_at_root = original.links(span), {}, False
        for number in reversed(range(len(links))):
            if entry_id in (None, (link := links[number]).id):
                if has_begun := has_begun or link.id == last_id:
                    is_summary_by_line[number] = link.type == "compaction"
                if is_at_root := (entry_id := link.parent_id) is None:
                    break
        if is_summary_by_line:
            yield span, is_summary_by_line
        if is_at_root:
            return
