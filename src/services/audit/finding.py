"""From what a person typed to ids in the log, those of deleted and private things included."""

import re
from collections.abc import Iterator

from ...events.catalog import type_of
from ...projections import mentions, projector
from ...projections.agents import name_key
from ...projections.mentions import Relation
from ...storage import log
from ...storage.database import Db
from ...wire.base import MAX_INTEGER
from ...wire.errors import InvalidRequest, NotFound
from ...wire.events import LoggedEvent
from .reading import decoded, name_in, read, topics_of
from .titles import with_title

_EVENTS_AT_ONCE = 16
_NAMED_BY = {
    "agent": ("agent.created", "agent.updated"),
    "conversation": ("conversation.created", "conversation.renamed"),
    "result": ("result.published",),
}


def stream_by_id(db: Db, prefix: str, *kinds: str) -> str | None:
    if not re.fullmatch("[0-9A-Fa-f-]+", prefix):
        return None
    query = "SELECT DISTINCT originator_id FROM events WHERE originator_id BETWEEN ? AND ? LIMIT 2"
    starts = [f"{kind}:{prefix.lower()}" for kind in kinds]
    found: list[str] = [stream for start in starts for (stream,) in db.execute(query, (start, f"{start}~")).fetchall()]
    if len(found) > 1:
        raise InvalidRequest(f"More than one id starts with {prefix!r}. Give more of it.")
    return found[0] if found else None


def ids_named(db: Db, kind: str, given: str) -> set[str]:
    """The ids of all that ever had this name, or else the one whose id starts so."""
    named = (with_title(db, read(record)) for record in log.records(db, topics=topics_of(*_NAMED_BY[kind])))
    key = name_key(given)
    streams = {event.stream for event in named if name_key(name_in(event) or "") == key}
    if not streams and (stream := stream_by_id(db, given, kind)):
        streams = {stream}
    if not streams:
        what = "Agent" if kind == "agent" else kind
        raise NotFound(f"The log has no {what} with the name or id {given!r}. See `turnlog audit log --type {kind}`.")
    return {stream.partition(":")[2] for stream in streams}


def mentioning(
    db: Db, subject: str, relation: Relation, after: int = 0, before: int = MAX_INTEGER
) -> list[LoggedEvent]:
    """The view only says where to look. In a home whose views are missing or of another release, that is everywhere."""
    if projector.are_current(db):
        places = mentions.positions(db, subject, relation, after, before)
        likely = [record for position in places for record in log.records(db, position - 1, 1)]
    else:
        needle = subject.encode()
        likely = [record for record in log.records(db, after, before - after - 1) if needle in record.state]
    events = ((record, decoded(record)) for record in likely)
    return [read(record) for record, event in events if event and (subject, relation) in mentions.made_by(event)]


def next_about_run(db: Db, event_type: str, run_id: str, after: int, before: int) -> Iterator[LoggedEvent]:
    """Events of a type in a stretch of the log itself, which is read only as far as the caller goes."""
    for start in range(after, min(before - 1, log.head(db)[0]), _EVENTS_AT_ONCE):
        for record in list(log.records(db, start, min(_EVENTS_AT_ONCE, before - start - 1))):
            if type_of(record.topic) == event_type and (event := read(record)).data.get("runId") == run_id:
                yield event
