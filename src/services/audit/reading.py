"""What the log says about a thing. The views are never asked: they forget what was deleted, and may be damaged."""

from functools import lru_cache
from typing import Any

from ...events.catalog import EVENTS, type_of
from ...storage import log
from ...storage.database import Db
from ...storage.log import Record
from ...wire.base import SHORT_ID_CHARACTERS
from ...wire.events import LoggedEvent
from .events import as_logged_event

UNREADABLE = "unreadable"
REMEMBERED_STREAMS = 2048


def read(record: Record) -> LoggedEvent:
    """A damaged event gets a stand-in, so that the rest of the log can still be audited."""
    try:
        return as_logged_event(record)
    except ValueError:
        return LoggedEvent(record.position, record.stream, record.version, UNREADABLE, 0, "unknown", {}, record.hash)


def topics_of(*types: str) -> list[str]:
    return [topic for topic in EVENTS if type_of(topic) in types]


def is_intact(db: Db, position: int) -> bool:
    """Whether an event matches its hash, given the one before it."""
    *before, record = [row for row in log.records(db, position - 2, 2) if row.position <= position]
    return record.hash == log.chain_hash(before[0].hash if before else log.GENESIS_HASH, *record[:5])


def name_in(event: LoggedEvent) -> str | None:
    """The name that an event gives to its stream's Agent, conversation, result or device."""
    data = event.data.get("profile", event.data)
    name: str | None = data.get("name") or data.get("title") or data.get("label")
    return name


class Facts:
    """Looks things up by their streams. It remembers them, so make a new one once the log has grown."""

    def __init__(self, db: Db) -> None:
        self.db = db
        self.stream = lru_cache(REMEMBERED_STREAMS)(self._stream)

    def _stream(self, name: str) -> list[LoggedEvent]:
        return [read(record) for record in log.records(self.db, stream=name)]

    def name(self, kind: str, identity: str, position: int | None = None) -> str:
        """What a thing was called at a position, or last."""
        for event in reversed(self.stream(f"{kind}:{identity}")):
            if (position is None or event.position <= position) and (name := name_in(event)):
                return name
        return identity[:SHORT_ID_CHARACTERS]

    def who(self, actor: str, position: int) -> str:
        """The kind is always said, so that an Agent or a device called `owner` is not taken for the owner."""
        match actor.split(":", 1):
            case ["agent", agent_id]:
                return f"Agent {self.name('agent', agent_id, position)}"
            case ["device", token_id]:
                return f"device {self.name('token', token_id)}"
        return actor

    def about(self, event: LoggedEvent) -> dict[str, Any]:
        """An event's data, with what a follow-on event leaves to the one that opened its stream."""
        if event.version == 1 or "agentId" in event.data:
            return event.data
        return self.stream(event.stream)[0].data | event.data

    def changed_edges(self, event: LoggedEvent) -> dict[tuple[str | None, str | None], str | None]:
        """The postures, by source and target, that a policy event changed. None is a denial."""
        earlier = [other for other in self.stream(event.stream) if other.position < event.position]
        old, new = postures(earlier[-1]) if earlier else {}, postures(event)
        return {pair: new.get(pair) for pair in old | new if old.get(pair) != new.get(pair)}


def postures(event: LoggedEvent) -> dict[tuple[str | None, str | None], str]:
    return {(edge["sourceId"], edge["targetId"]): edge["posture"] for edge in event.data.get("edges", ())}
