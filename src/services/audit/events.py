"""Reading the log."""

from typing import Any

import msgspec

from ...events.catalog import EVENTS, type_of
from ...storage import log
from ...storage.database import Db
from ...storage.log import Payload, Record
from ...wire.errors import InvalidRequest
from ...wire.events import EventPage, LoggedEvent
from .titles import with_title

_decode = msgspec.json.Decoder(Payload[dict[str, Any]]).decode


def page(db: Db, after: int, limit: int, stream: str | None = None, event_type: str | None = None) -> EventPage:
    topics = None if event_type is None else topics_named(event_type)
    events = [with_title(db, as_logged_event(record)) for record in log.records(db, after, limit, stream, topics)]
    return EventPage(events, events[-1].position if events else after)


def topics_named(given: str) -> list[str]:
    """The topics of a type, or of a whole family of types."""
    start = f"{given.lower().rstrip('.*')}."
    if topics := [topic for topic in EVENTS if topic.startswith(start)]:
        return topics
    types = [kind.type for kind in EVENTS.values()]
    siblings = [name for name in types if name.startswith(f"{start.partition('.')[0]}.")]
    choices = dict.fromkeys(siblings or (name.partition(".")[0] for name in types))
    raise InvalidRequest(f"There is no event type {given!r}. Give one of: {', '.join(choices)}.")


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
