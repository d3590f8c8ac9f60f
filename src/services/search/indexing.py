"""Bringing the search index up to the log.

Following the log is quick: it removes what was erased, and notes the conversations that changed. Reading those is the
slow part, and an erasure does not wait for the rest of it.

Nothing here holds a snapshot of the log's database, which would keep erased text in its WAL. What is read while it
changes is put right by the event of that change, which the index takes in afterwards.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from ...events.agent import AgentDeleted
from ...events.base import Event, Span
from ...events.conversation import ConversationEvent, ConversationTruncated
from ...events.erasure import ConversationErasure
from ...events.result import ResultErased, ResultReleased
from ...events.run import RunSettled
from ...events.team import TeamDeleted
from ...projections import conversations, results, spans
from ...storage import log
from ...storage.database import Db, empty_wal, is_corrupt, refusing, transaction
from ...storage.follower import Place, follow, has_taken
from ...storage.home import Home
from ...storage.log import EventLog
from ...storage.search import backlog, pieces, shards
from ...storage.search.backlog import Indexed
from ...storage.search.file import TURN_TRY_SECONDS, IndexFile
from ...storage.search.shards import Document
from ...storage.transcripts import pi
from ...storage.transcripts.transcript import Transcript
from ...wire.conversations import Conversation
from ...wire.errors import ConversationUnavailable, NotFound, StorageUnavailable
from ..conversations import history
from ..progress import Progress

T = TypeVar("T")

MOVED_BY = (ConversationEvent, RunSettled, AgentDeleted, ResultReleased, ResultErased, TeamDeleted)
ERASED_BY = (ConversationErasure, AgentDeleted)
_CHANGED_BY = (ConversationEvent, RunSettled)
STEP_SECONDS = 0.05
TITLES_AT_ONCE = 64

logger = logging.getLogger(__name__)


@dataclass
class IndexFollower:
    """The index as a `Follower` of the log."""

    db: Db
    source: Db
    kinds: tuple[type[Event], ...] = MOVED_BY

    def take(self, events: Sequence[tuple[int, Event]]) -> None:
        removed: set[str] = set()
        noted: set[str] = set()
        for position, event in events:
            for subject in self._voided_by(event):
                backlog.remove(self.db, subject)
                removed.add(subject)
                noted.discard(subject)
            if isinstance(event, _CHANGED_BY) and event.conversation_id not in noted:
                backlog.add(self.db, event.agent_id, event.conversation_id, position)
                noted.add(event.conversation_id)
            elif isinstance(event, ResultReleased):
                self._add_result(event.result_id)
        if removed:
            shards.remove(self.db, removed)

    def _voided_by(self, event: Event) -> list[str]:
        if isinstance(event, AgentDeleted):
            return backlog.of_agent(self.db, event.agent_id)
        if isinstance(event, TeamDeleted):
            return backlog.results_of_team(self.db, event.team_id)
        if isinstance(event, ResultErased):
            return [event.result_id]
        return [event.conversation_id] if isinstance(event, ConversationErasure | ConversationTruncated) else []

    def _add_result(self, result_id: str) -> None:
        if (one := results.find(self.source, result_id)) and one.deleted_at is None:
            backlog.add_result(self.db, one.id, one.team_id)
            shards.add(self.db, [Document(one.id, one.agent_id, one.team_id, None, "result", one.created_at, one.name)])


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
            done = follow(self._log, IndexFollower(index, self._db))
        return empty_wal(index)

    def _step(self, index: Db) -> bool:
        if not self._has_retried_away:
            backlog.retry_away(index)
            self._has_retried_away = True
        deadline = time.monotonic() + STEP_SECONDS
        with transaction(index, write=True):
            while not follow(self._log, IndexFollower(index, self._db)):
                if time.monotonic() > deadline:
                    return False
            while indexed := backlog.oldest(index, but=self._faults):
                if indexed.title_revision:
                    self._read(index, indexed)
                else:
                    self._read_first_titles(index, backlog.untitled(index, len(self._faults) + TITLES_AT_ONCE))
                if time.monotonic() > deadline:
                    return False
        if self._faults:
            fault, self._faults = next(iter(self._faults.values())), {}
            raise fault
        return True

    def _read(self, index: Db, indexed: Indexed) -> None:
        """Take in a few spans, so that a step is short however long the conversation is."""
        try:
            self._read_title(index, indexed)
            lines, end, size = self._next_lines(indexed)
        except NotFound:
            backlog.mark_read(index, indexed.conversation_id, indexed.end, is_all=True)
        except ConversationUnavailable:
            backlog.mark_away(index, indexed.conversation_id)
        except (StorageUnavailable, OSError) as fault:
            self._faults[indexed.conversation_id] = fault
        else:
            shards.add(index, _documents(indexed, lines), size)
            backlog.mark_read(index, indexed.conversation_id, end, is_all=not self._unread)

    def _read_first_titles(self, index: Db, conversation_ids: list[str]) -> None:
        """A conversation that has no messages yet, or is gone, is then done with, and its file is not opened."""
        found = conversations.among(self._db, conversation_ids)
        shards.add(index, map(_title, found))
        backlog.mark_titles(index, {one.id: one.title_revision for one in found})
        to_read = spans.with_entries(self._db, [one.id for one in found])
        backlog.mark_empty(index, [one for one in conversation_ids if one not in to_read])

    def _read_title(self, index: Db, indexed: Indexed) -> None:
        now = conversations.get(self._db, indexed.agent_id, indexed.conversation_id)
        if now.title_revision != indexed.title_revision:
            shards.remove_title(index, now.id)
            shards.add(index, [_title(now)])
            backlog.mark_titles(index, {now.id: now.title_revision})

    def _next_lines(self, indexed: Indexed) -> tuple[list[pieces.Line], int, int]:
        """The lines of the oldest spans that the index lacks, how far the transcript is then read, and its size."""
        agent_id, conversation_id = indexed.agent_id, indexed.conversation_id
        with history.unchecked(self._db, self._home, agent_id, conversation_id) as transcript:
            if self._left_off != (conversation_id, indexed.end, transcript.committed):
                self._unread = self._branch_from(indexed, transcript)
            self._left_off = None
            lines, end = [], indexed.end
            while self._unread and end - indexed.end < shards.BATCH_BYTES:
                span, on_branch = self._unread.popitem()
                lines += [line for line in _lines(transcript, span) if line.id in on_branch]
                end = span.end
        self._left_off = (conversation_id, end, transcript.committed)
        return lines, end if self._unread else transcript.committed, transcript.committed

    def _branch_from(self, indexed: Indexed, transcript: Transcript) -> dict[Span, set[str]]:
        """The ids that the branch has gained, by span, newest first. A run in progress is indexed when it ends."""
        gained: dict[Span, set[str]] = {}
        wanted: str | None = None
        for span in spans.newest_first(self._db, indexed.conversation_id, transcript.committed):
            if span.start < indexed.end:
                break
            for entry_id, parent_id in [(line.id, line.parent_id) for line in reversed(_lines(transcript, span))]:
                if wanted in (None, entry_id):
                    gained.setdefault(span, set()).add(entry_id)
                    if (wanted := parent_id) is None:
                        return gained
        return gained


def _title(one: Conversation) -> Document:
    return Document(one.id, one.agent_id, None, None, "title", one.created_at, one.title)


def _lines(transcript: Transcript, span: Span) -> list[pieces.Line]:
    return pieces.lines(transcript.read(span), skip_header=span.start == 0)


def _documents(indexed: Indexed, lines: list[pieces.Line]) -> Iterator[Document]:
    for line in lines:
        for role, at, texts in pieces.of(line):
            try:
                for text in texts:
                    yield Document(indexed.conversation_id, indexed.agent_id, None, line.id, role, at, text)
            except pi.UNREADABLE:  # nothing may have checked the text of a field that history ignores
                continue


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
