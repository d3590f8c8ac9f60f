"""Bringing the search index up to the log.

Following the log is quick: it removes what was erased, and notes the conversations that changed. Reading those is the
slow part, and an erasure does not wait for the rest of it.

Nothing here holds a snapshot of the log's database, which would keep erased text in its WAL. What is read while it
changes is put right by the event of that change, which the index takes in afterwards.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from ...events.agent import AgentDeleted
from ...events.base import Event, Span
from ...events.conversation import ConversationEvent, ConversationTruncated
from ...events.erasure import ConversationErasure
from ...events.run import RunSettled
from ...projections import conversations
from ...storage import log, pi
from ...storage.database import Db, empty_wal, is_corrupt, refusing, transaction
from ...storage.follower import Place, follow, has_taken
from ...storage.home import Home
from ...storage.log import EventLog
from ...storage.search import backlog, shards
from ...storage.search.backlog import Indexed
from ...storage.search.file import TURN_TRY_SECONDS, IndexFile
from ...storage.search.shards import Document
from ...storage.transcript import Transcript
from ...wire.errors import ConversationUnavailable, NotFound, StorageUnavailable
from ..progress import Progress
from . import history

T = TypeVar("T")

MOVED_BY = (ConversationEvent, RunSettled, AgentDeleted)
ERASED_BY = (ConversationErasure, AgentDeleted)
STEP_SECONDS = 0.05

logger = logging.getLogger(__name__)


@dataclass
class IndexFollower:
    """The index as a `Follower` of the log."""

    db: Db
    kinds: tuple[type[Event], ...] = MOVED_BY

    def take(self, events: Sequence[tuple[int, Event]]) -> None:
        removed: set[str] = set()
        for position, event in events:
            for conversation_id in self._voided_by(event):
                backlog.remove(self.db, conversation_id)
                removed.add(conversation_id)
            if isinstance(event, ConversationEvent | RunSettled):
                backlog.add(self.db, event.agent_id, event.conversation_id, position)
        if removed:
            shards.remove_conversations(self.db, removed)

    def _voided_by(self, event: Event) -> list[str]:
        if isinstance(event, AgentDeleted):
            return backlog.of_agent(self.db, event.agent_id)
        return [event.conversation_id] if isinstance(event, ConversationErasure | ConversationTruncated) else []


class Indexer:
    """The writer of the index, for one thread. That of a daemon and that of a rebuild take turns, step by step."""

    def __init__(self, db: Db, home: Home) -> None:
        self._db, self._log, self._home, self._file = db, EventLog(db), home, IndexFile(home.search_index)
        self._faults: dict[str, Exception] = {}  # by conversation, so that one does not hold up the others
        self._has_retried_away = False
        # What is left of the conversation being read. It holds while the id, the bytes read and the size are the same.
        self._unread: dict[Span, set[str]] = {}
        self._left_off: tuple[str, int, int] | None = None

    def step(self) -> bool:
        """Do a little, and say whether the index is now up to date. After a fault, the next steps try again."""
        return self._in_turn(self._step)

    def forget_erased(self) -> bool:
        """Leave no erased text in the index's files, and say whether that worked. If need be the whole index goes."""
        try:
            if self._in_turn(self._forget_erased):
                return True
            cause = "another program is reading it"
        except Exception as error:
            cause = str(error)
        logger.warning("The search index could not be erased from (%s), so it is removed and made again.", cause)
        try:
            self._file.discard()
        except OSError as error:
            logger.error("The search index may hold erased text, and cannot be removed: %s", error)
            return False
        return True

    def start_again(self) -> None:
        with self._file.turn():
            self._file.create()

    def position(self) -> int:
        return self._in_turn(lambda index: backlog.first_due(index) or Place(index).position)

    def close(self) -> None:
        self._file.close()

    def _in_turn(self, work: Callable[[Db], T]) -> T:
        with self._file.turn():
            try:
                index = self._file.existing()
                return work(index if index and Place(index).is_in(self._db) else self._file.create())
            except sqlite3.DatabaseError as error:
                if not is_corrupt(error):
                    raise
                return work(self._file.create())

    def _forget_erased(self, index: Db) -> bool:
        done = Place(index).position == 0  # an empty index has nothing to forget
        while not done:
            done = follow(self._log, IndexFollower(index))
        return empty_wal(index)

    def _step(self, index: Db) -> bool:
        if not self._has_retried_away:
            backlog.retry_away(index)
            self._has_retried_away = True
        deadline = time.monotonic() + STEP_SECONDS
        with transaction(index, write=True):
            if not follow(self._log, IndexFollower(index)):
                return False
            while indexed := backlog.oldest(index, but=self._faults):
                self._read(index, indexed)
                if time.monotonic() > deadline:
                    return False
        if self._faults:
            fault, self._faults = next(iter(self._faults.values())), {}
            raise fault
        return True

    def _read(self, index: Db, indexed: Indexed) -> None:
        """Take in one span, so that a step is short however long the conversation is."""
        try:
            self._read_title(index, indexed)
            messages, end = self._next_messages(indexed)
        except NotFound:
            backlog.mark_read(index, indexed.conversation_id, indexed.end, is_all=True)
        except ConversationUnavailable:
            backlog.mark_away(index, indexed.conversation_id)
        except (StorageUnavailable, OSError) as fault:
            self._faults[indexed.conversation_id] = fault
        else:
            for message in messages:
                shards.add(index, message, as_preview=message is messages[0])
            backlog.mark_read(index, indexed.conversation_id, end, is_all=not self._unread)

    def _read_title(self, index: Db, indexed: Indexed) -> None:
        now = conversations.get(self._db, indexed.agent_id, indexed.conversation_id)
        if now.title_revision != indexed.title_revision:
            shards.remove_title(index, now.id)
            shards.add(index, Document(now.agent_id, now.id, None, None, now.created_at, now.title))
            backlog.mark_title(index, now.id, now.title_revision)

    def _next_messages(self, indexed: Indexed) -> tuple[list[Document], int]:
        """The messages of the oldest span that the index lacks, and how far the transcript is then read."""
        agent_id, conversation_id = indexed.agent_id, indexed.conversation_id
        with history.unchecked(self._db, self._home, agent_id, conversation_id) as transcript:
            transcript.size = transcript.committed  # a run in progress is indexed when it ends
            if self._left_off != (conversation_id, indexed.end, transcript.committed):
                self._unread = self._branch_from(indexed, transcript)
            self._left_off = None
            if not self._unread:
                return [], transcript.committed
            span, on_branch = self._unread.popitem()
            messages = [pi.as_message(entry) for entry in transcript.entries(span) if entry.id in on_branch]
        self._left_off = (conversation_id, span.end, transcript.committed)
        return [
            Document(agent_id, conversation_id, message.id, message.role, message.at, message.content)
            for message in messages
            if message and message.content and message.role in ("user", "assistant")
        ], span.end

    def _branch_from(self, indexed: Indexed, transcript: Transcript) -> dict[Span, set[str]]:
        """The ids that a transcript's branch has gained, by span, newest first."""
        gained: dict[Span, set[str]] = {}
        for entry, span in history.backwards(self._db, indexed.conversation_id, transcript):
            if span is None or span.start < indexed.end:
                break
            gained.setdefault(span, set()).add(entry.id)
        return gained


def reflects(db: Db, index: Db, position: int) -> bool:
    """Whether the index holds all that was said up to a position in the log, but for unavailable transcripts."""
    due = backlog.first_due(index)
    return (due is None or due > position) and has_taken(db, Place(index), MOVED_BY, position)


def rebuild(db: Db, home: Home, progress: Progress) -> None:
    with refusing(), closing(Indexer(db, home)) as indexer:
        indexer.start_again()
        while not indexer.step():
            progress("Indexing", indexer.position(), log.head(db)[0])
            time.sleep(2 * TURN_TRY_SECONDS)  # lets a daemon that waits have its turn
