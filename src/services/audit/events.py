"""Reading the log."""

from typing import Any

import msgspec

from ...events.catalog import EVENTS, type_of
from ...projections.bounds import UNBOUNDED, Bounds
from ...storage import log
from ...storage.database import Db
from ...storage.log import Payload, Record
from ...wire.errors import InvalidRequest
from ...wire.events import EventPage, LoggedEvent
from ...wire.limits import EVENT_PAGE_MAX
from .titles import with_title

_decode = msgspec.json.Decoder(Payload[dict[str, Any]]).decode
# Families that the commands and pages call by another name than the log does.
_SPOKEN = {"schedule": "trigger", "credential": "token", "export": "job"}
# What a limited token sees of the log: these families, each judged by the id of a row of a view.
_SUBJECTS = {
    **dict.fromkeys(("conversation", "selection", "run", "note"), ("agentId", "agents")),
    "result": ("resultId", "results"),
    "approval": ("approvalId", "approvals"),
    "trigger": ("triggerId", "triggers"),
    "job": ("jobId", "jobs"),
}


def page(db: Db, after: int, limit: int, stream: str | None = None, event_type: str | None = None) -> EventPage:
    topics = None if event_type is None else topics_named(event_type)
    events = [with_title(db, as_logged_event(record)) for record in log.records(db, after, limit, stream, topics)]
    return EventPage(events, events[-1].position if events else after)


def page_within(
    db: Db, bounds: Bounds, after: int, limit: int, stream: str | None, event_type: str | None
) -> EventPage:
    """It reads on past what lies outside, because an empty page means that there is no more."""
    if bounds == UNBOUNDED:
        return page(db, after, limit, stream, event_type)
    found: list[LoggedEvent] = []
    read = EventPage([], after)
    while len(found) < limit and (read := page(db, read.next, EVENT_PAGE_MAX, stream, event_type)).events:
        found += [event for event in read.events if is_within(db, bounds, event)][: limit - len(found)]
    return EventPage(found, found[-1].position if found else after)


def is_within(db: Db, bounds: Bounds, event: LoggedEvent) -> bool:
    if bounds == UNBOUNDED:
        return True
    field, view = _SUBJECTS.get(event.type.partition(".")[0], ("", ""))
    return field in event.data and bounds.holds(db, view, event.data[field])


def families() -> list[str]:
    return sorted({*_SPOKEN, *(kind.type.partition(".")[0] for kind in EVENTS.values())})


def topics_named(given: str) -> list[str]:
    """The topics of a type, or of a whole family of types."""
    family, dot, rest = given.lower().rstrip(".*").partition(".")
    start = f"{_SPOKEN.get(family, family)}{dot}{rest}."
    if topics := [topic for topic in EVENTS if topic.startswith(start)]:
        return topics
    types = [kind.type for kind in EVENTS.values()]
    siblings = [name for name in types if name.startswith(f"{start.partition('.')[0]}.")]
    choices = dict.fromkeys(siblings or families())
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
