"""The event log: an `eventsourcing` application whose recorder chains each event to the one before."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from eventsourcing.application import Application
from eventsourcing.domain import DomainEventProtocol
from eventsourcing.persistence import JSONTranscoder, Mapper, Notification, StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore
from eventsourcing.utils import Environment, EnvType

from ..events.base import Event
from ..events.catalog import EVENTS, topic_of
from ..wire.errors import Damaged
from .database import Db, transaction

E = TypeVar("E", covariant=True)

GENESIS_HASH = "0" * 64
_INSERT = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)"


class Payload(msgspec.Struct, Generic[E], frozen=True):
    """The stored bytes of an event, as JSON."""

    at: int
    actor: str
    data: E


class Stamp(msgspec.Struct, frozen=True, gc=False):
    """Where in the log an event stands, when it happened and who caused it."""

    position: int
    at: int
    actor: str


class Envelope(msgspec.Struct, frozen=True):
    """An event in the shape that `eventsourcing` stores."""

    originator_id: str
    originator_version: int
    payload: Payload[Event]


class Record(NamedTuple):
    """A row of the log, exactly as stored."""

    position: int
    stream: str
    version: int
    topic: str
    state: bytes
    hash: str


_as_record: Callable[[Any], Record] = partial(tuple.__new__, Record)  # as `_make`, without a Python call for each row

DECODERS = {topic: msgspec.json.Decoder(Payload[kind]).decode for topic, kind in EVENTS.items()}  # type: ignore[valid-type]


def chain_hash(previous: str, position: int, stream: str, version: int, topic: str, state: bytes) -> str:
    """SHA-256 over the six values, each written as a netstring: `length:bytes,`."""
    a, b, c, d, e = previous.encode(), b"%d" % position, stream.encode(), b"%d" % version, topic.encode()
    fields = (len(a), a, len(b), b, len(c), c, len(d), d, len(e), e, len(state), state)
    return hashlib.sha256(b"%d:%b," * 6 % fields).hexdigest()


def head(db: Db) -> tuple[int, str]:
    """The position and hash of the newest event."""
    return db.execute("SELECT position, hash FROM events ORDER BY position DESC LIMIT 1").fetchone() or (
        0,
        GENESIS_HASH,
    )


def hash_at(db: Db, position: int) -> str:
    row = db.execute("SELECT hash FROM events WHERE position = ?", (position,)).fetchone()
    return row[0] if row else GENESIS_HASH


def holds_hash(db: Db, prefix: str) -> bool:
    query = "SELECT 1 FROM events WHERE substr(hash, 1, ?) = ? ORDER BY position DESC LIMIT 1"
    return db.execute(query, (len(prefix), prefix)).fetchone() is not None


def load(db: Db, checked: Iterable[Record]) -> None:
    """Fill an empty log with rows of another, byte for byte."""
    try:
        db.executemany(_INSERT, checked)
    except sqlite3.IntegrityError:
        raise Damaged("Two events have the same stream and version. The log was forged.") from None


def records(
    db: Db, after: int = 0, limit: int = -1, stream: str | None = None, topics: Sequence[str] | None = None
) -> Iterator[Record]:
    """Rows after a position, oldest first. The casts are for damaged rows, which may hold any type."""
    where: str = "position > ?"
    values: list[object] = [after]
    if stream is not None:
        where += " AND originator_id = ?"
        values.append(stream)
    if topics is not None:
        where += f" AND topic IN ({', '.join('?' * len(topics))})"
        values += topics
    # A generator, so that no cursor is open until the first row is wanted: SQLite drops no table while one is.
    query = f"""SELECT position, CAST(originator_id AS TEXT), CAST(originator_version AS INTEGER),
        CAST(topic AS TEXT), CAST(state AS BLOB), CAST(hash AS TEXT)
        FROM events WHERE {where} ORDER BY position LIMIT ?"""
    yield from map(_as_record, db.execute(query, [*values, limit]))


class _Mapper(Mapper[str]):
    def to_stored_event(self, domain_event: DomainEventProtocol[str]) -> StoredEvent:
        assert isinstance(domain_event, Envelope)
        topic = topic_of(type(domain_event.payload.data))
        state = msgspec.json.encode(domain_event.payload)
        DECODERS[topic](state)  # Structs do not check their fields, and a bad event could never be taken back
        return StoredEvent(domain_event.originator_id, domain_event.originator_version, topic, state)

    def to_domain_event(self, stored_event: StoredEvent) -> Envelope:
        payload = DECODERS[stored_event.topic](stored_event.state)
        return Envelope(str(stored_event.originator_id), stored_event.originator_version, payload)


class Datastore(SQLiteDatastore):
    """Lends the library our connection, so that what it records commits together with what we write."""

    def __init__(self, db: Db) -> None:
        self.db = db
        self.originator_id_type = "text"
        self.single_row_tracking = True

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[SQLiteCursor]:
        with transaction(self.db, write=commit):
            cursor = self.db.cursor()
            cursor.row_factory = sqlite3.Row
            yield SQLiteCursor(cursor)

    def close(self) -> None:
        """The connection is closed by whoever opened it."""


class _ChainedRecorder(SQLiteApplicationRecorder):
    datastore: Datastore

    def construct_create_table_statements(self) -> list[str]:
        # The position is explicit because VACUUM may renumber implicit rowids.
        return [
            """CREATE TABLE IF NOT EXISTS events (
                position INTEGER PRIMARY KEY, originator_id TEXT NOT NULL, originator_version INTEGER NOT NULL,
                topic TEXT NOT NULL, state BLOB NOT NULL, hash TEXT NOT NULL,
                UNIQUE (originator_id, originator_version))"""
        ]

    def select_notifications(
        self,
        start: int | None,
        limit: int,
        stop: int | None = None,
        topics: Sequence[str] = (),
        *,
        inclusive_of_start: bool = True,
    ) -> list[Notification]:
        """The library's own query looks for a column called rowid."""
        rows = records(self.datastore.db, (start or 0) - inclusive_of_start, limit, topics=topics or None)
        return [Notification(*row[1:5], id=row.position) for row in rows if stop is None or row.position <= stop]

    def _insert_events(self, c: SQLiteCursor, stored_events: Sequence[StoredEvent], **_: Any) -> list[int]:
        last, digest = head(self.datastore.db)
        for position, stored in enumerate(stored_events, last + 1):
            row = (position, str(stored.originator_id), stored.originator_version, stored.topic, stored.state)
            digest = chain_hash(digest, *row)
            c.execute(_INSERT, (*row, digest))
        return list(range(last + 1, last + 1 + len(stored_events)))


class EventLog(Application[str]):
    """The log, as seen through one connection."""

    recorder: _ChainedRecorder
    log_section_size = 200

    def __init__(self, db: Db) -> None:
        self.db = db
        super().__init__()

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        # The library would let the process's variables choose another store, or a cache that survives rollbacks.
        return Environment(name, {})

    def construct_mapper(self) -> Mapper[str]:
        return _Mapper(JSONTranscoder())

    def construct_recorder(self) -> _ChainedRecorder:
        return _ChainedRecorder(Datastore(self.db), "events")

    def append(self, payload: Payload[Event]) -> int:
        """Add an event to the end of its stream, and return its position."""
        stream = payload.data.stream
        (version,) = self.db.execute(
            "SELECT COALESCE(MAX(originator_version), 0) FROM events WHERE originator_id = ?", (stream,)
        ).fetchone()
        (recording,) = self.events.put([Envelope(stream, version + 1, payload)])
        return recording.notification.id
