"""Bringing the search index up to the log. It follows the notification log, so any step can be repeated."""

from contextlib import closing, suppress
from typing import Any

from ...events.agent import AgentDeleted
from ...events.catalog import EVENTS
from ...events.conversation import ConversationCreated, ConversationEvent, ConversationRenamed, ConversationTruncated
from ...events.erasure import ConversationErasure
from ...events.run import RunSettled
from ...projections import conversations
from ...storage import log, pi, search_index
from ...storage.database import Db, transaction
from ...storage.home import Home
from ...storage.log import DECODERS, EventLog
from ...storage.search_index import Document
from ...wire.errors import ConversationUnavailable, NotFound
from ..progress import Progress
from . import history

MOVED_BY = (ConversationEvent, RunSettled, AgentDeleted)
PREVIEW_CHARACTERS = 120

_TOPICS = [topic for topic, kind in EVENTS.items() if issubclass(kind, MOVED_BY)]


def step(db: Db, home: Home, index: Db) -> bool:
    """Take in one section of the log, and say whether the index is now up to date."""
    with transaction(index, write=True):
        position, digest = search_index.progress(index)
        if position > log.head(db)[0] or log.hash_at(db, position) != digest:  # it was made from another log
            search_index.reset(index)
            position = 0
        section = EventLog(db).notification_log.select(position + 1, EventLog.log_section_size, topics=_TOPICS)
        events: list[Any] = [DECODERS[notification.topic](notification.state).data for notification in section]
        changed: dict[tuple[str, str], bool] = {}  # whether the title is to be indexed too
        for event in events:
            if isinstance(event, AgentDeleted):
                search_index.remove_agent(index, event.agent_id)
                continue
            if anew := isinstance(event, ConversationErasure | ConversationTruncated):
                search_index.remove_conversation(index, event.conversation_id)
            ids, titled = (
                (event.agent_id, event.conversation_id),
                isinstance(event, ConversationCreated | ConversationRenamed),
            )
            changed[ids] = changed.get(ids) or anew or titled
        for ids, with_title in changed.items():
            with suppress(NotFound, ConversationUnavailable):
                _index(db, home, index, *ids, with_title)
        done = len(section) < EventLog.log_section_size
        reached = log.head(db)[0] if done else section[-1].id
        erased = any(isinstance(event, ConversationErasure | AgentDeleted) for event in events)
        search_index.advance(index, reached, log.hash_at(db, reached), erased=erased)
    return done


def rebuild(db: Db, home: Home, progress: Progress) -> None:
    search_index.prepare(home.search_index, afresh=True)
    with closing(search_index.connect(home.search_index)) as index:
        while True:
            with transaction(db):
                if step(db, home, index):
                    break
                progress("Indexing", search_index.progress(index)[0], log.head(db)[0])
        search_index.scrub(index)


def _index(db: Db, home: Home, index: Db, agent_id: str, conversation_id: str, with_title: bool) -> None:
    """Add what the transcript has gained. The branch is read from its end, as far back as is new."""
    conversation = conversations.get(db, agent_id, conversation_id)
    if with_title:
        search_index.remove_title(index, conversation_id)
        search_index.add(
            index, Document(agent_id, conversation_id, None, None, conversation.created_at, conversation.title)
        )
    (end, preview), first = search_index.indexed(index, conversation_id), ""
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        for entry, span in history.backwards(db, conversation_id, transcript):
            if span and span.start < end:
                break
            message = pi.as_message(entry) if span else None  # a run in progress is indexed when it ends
            if message and message.content and message.role in ("user", "assistant"):
                search_index.add(
                    index, Document(agent_id, conversation_id, message.id, message.role, message.at, message.content)
                )
                first = " ".join(message.content[: 4 * PREVIEW_CHARACTERS].split())[:PREVIEW_CHARACTERS]
        search_index.mark(index, agent_id, conversation_id, transcript.committed, preview or first)
