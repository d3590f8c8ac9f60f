"""Reading the log."""

from typing import Any

import msgspec

from ...events.catalog import EVENTS, type_of
from ...storage import log
from ...storage.database import Db
from ...storage.log import Payload, Record
from ...wire.events import EventPage, LoggedEvent

_decode = msgspec.json.Decoder(Payload[dict[str, Any]]).decode


def page(db: Db, after: int, limit: int, stream: str | None = None, event_type: str | None = None) -> EventPage:
    topics = None if event_type is None else [topic for topic in EVENTS if type_of(topic) == event_type]
    events = [as_logged_event(record) for record in log.records(db, after, limit, stream, topics)]
    return EventPage(events, events[-1].position if events else after)


def as_logged_event(record: Record) -> LoggedEvent:
    payload = _decode(record.state)
    return LoggedEvent(
        position=record.position,
        stream=record.stream,
        version=record.version,
        type=type_of(record.topic),
        at=payload.at,
        actor=payload.actor,
        data=payload.data,
        hash=record.hash,
    )
