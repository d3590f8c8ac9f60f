"""Following the log from outside the writer, with `eventsourcing`'s notification log and its tracking."""

from collections.abc import Sequence
from typing import Protocol

from eventsourcing.persistence import Tracking
from eventsourcing.sqlite import SQLiteTrackingRecorder

from ..events.base import Event
from ..events.catalog import EVENTS
from . import log
from .database import Db, transaction
from .log import DECODERS, Datastore, EventLog


class Follower(Protocol):
    """A consumer of the log. Its place in the log commits in `db` together with what it writes there."""

    @property
    def db(self) -> Db: ...

    @property
    def kinds(self) -> tuple[type[Event], ...]: ...

    def take(self, events: Sequence[tuple[int, Event]]) -> None:
        """Take in events of these kinds, each with its position. Slow work is only noted, and done afterwards."""


class Place(SQLiteTrackingRecorder):
    """How far a follower has come. The hash there tells its log from another of the same length."""

    def __init__(self, db: Db) -> None:
        self._db = db
        super().__init__(Datastore(db))

    def create_table(self) -> None:
        """The library's own looks for tables of its earlier releases first."""
        for statement in (*self.create_table_statements, "CREATE TABLE tracked_hash (hash TEXT NOT NULL)"):
            self._db.execute(statement)
        self._db.execute("INSERT INTO tracked_hash VALUES (?)", (log.GENESIS_HASH,))

    @property
    def position(self) -> int:
        return self.max_tracking_id(EventLog.name) or 0

    def is_in(self, source: Db) -> bool:
        """False after the log was restored or replaced. The follower then has to start again from nothing."""
        digest: str = self._db.execute("SELECT hash FROM tracked_hash").fetchone()[0]
        return digest == log.hash_at(source, self.position)

    def move_to(self, source: Db, position: int) -> None:
        self.insert_tracking(Tracking(EventLog.name, position))
        self._db.execute("UPDATE tracked_hash SET hash = ?", (log.hash_at(source, position),))


def follow(source: EventLog, follower: Follower) -> bool:
    """Give a follower the next section of the log, and say whether that was the last.

    The log only grows, so this needs no snapshot of it, which would keep erased text in the WAL.
    """
    with transaction(follower.db, write=True):
        place, (head, _) = Place(follower.db), log.head(source.db)
        if place.position == head:
            return True
        size = source.log_section_size
        section = source.notification_log.select(place.position + 1, size, head, _topics(follower.kinds))
        follower.take([(one.id, DECODERS[one.topic](one.state).data) for one in section])
        place.move_to(source.db, head if len(section) < size else section[-1].id)
        return len(section) < size


def has_taken(source: Db, place: Place, kinds: tuple[type[Event], ...], position: int) -> bool:
    """Whether a follower has taken in every event of its kinds up to a position."""
    return all(
        record.position > position for record in list(log.records(source, place.position, 1, topics=_topics(kinds)))
    )


def _topics(kinds: tuple[type[Event], ...]) -> list[str]:
    return [topic for topic, kind in EVENTS.items() if issubclass(kind, kinds)]
