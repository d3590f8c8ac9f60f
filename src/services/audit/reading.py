"""What the log says about a thing. The views are never asked: they forget what was deleted, and may be damaged."""

from functools import lru_cache
from typing import Any, TypeVar

from ...events.base import Event
from ...events.catalog import EVENTS, type_of
from ...events.token import TokenLimited
from ...formats.phrases import short
from ...storage import log, texts
from ...storage.database import Db
from ...storage.log import Record
from ...wire.events import LoggedEvent
from .events import as_logged_event
from .titles import with_title

E = TypeVar("E")

UNREADABLE = "unreadable"
REMEMBERED_STREAMS = 2048


def read(record: Record) -> LoggedEvent:
    """A record as an event. A damaged one gets a stand-in, so that the rest can still be audited."""
    try:
        return as_logged_event(record)
    except ValueError:
        return LoggedEvent(record.position, record.stream, record.version, UNREADABLE, 0, "unknown", {}, record.hash)


def topics_of(*types: str) -> list[str]:
    return [topic for topic in EVENTS if type_of(topic) in types]


def decoded(record: Record) -> Event | None:
    """A record's event in its own class, or None if it is damaged."""
    try:
        event: Event = log.DECODERS[record.topic](record.state).data
    except (KeyError, ValueError):
        return None
    return event


def name_in(event: LoggedEvent) -> str | None:
    """The name that an event gives to its stream's Agent, conversation, result or device."""
    data = event.data.get("profile", event.data)
    name: str | None = data.get("name") or data.get("title") or data.get("label")
    return name


class Facts:
    """A reader of the log's streams. It remembers them, so make a new one once the log has grown."""

    def __init__(self, db: Db) -> None:
        self.db = db
        self.stream = lru_cache(REMEMBERED_STREAMS)(self._stream)
        self._decoded = lru_cache(REMEMBERED_STREAMS)(self._decoded_stream)

    def _stream(self, name: str) -> list[LoggedEvent]:
        return [with_title(self.db, read(record)) for record in log.records(self.db, stream=name)]

    def name(self, kind: str, identity: str, position: int | None = None) -> str:
        """What a thing was called at a position, or last."""
        for event in reversed(self.stream(f"{kind}:{identity}")):
            if (position is None or event.position <= position) and (name := self._name_in(event)):
                return name
        return short(identity)

    def _name_in(self, event: LoggedEvent) -> str | None:
        # The label of an end user's token is erasable text.
        return texts.get_str(self.db, event.data["label"]) if event.type == TokenLimited.type else name_in(event)

    def later(self, stream: str, event_type: str, position: int = 0) -> list[LoggedEvent]:
        """A stream's first event of a type after a position, if it has one."""
        return [event for event in self.stream(stream) if event.type == event_type and event.position > position][:1]

    def who(self, actor: str, position: int) -> str:
        """An actor's name. Its kind is always said, so that an Agent or a device called `owner` is not mistaken."""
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

    def _decoded_stream(self, name: str) -> list[tuple[Record, Event | None]]:
        return [(record, decoded(record)) for record in log.records(self.db, stream=name)]

    def earlier(self, kind: type[E], stream: str, position: int) -> list[E]:
        """A stream's events of a class before a position. Raises LookupError if any before it is lost or unreadable."""
        found = [(record, event) for record, event in self._decoded(stream) if record.position <= position]
        if any(event is None or record.version != version for version, (record, event) in enumerate(found, 1)):
            raise LookupError(stream)
        return [event for record, event in found if record.position < position and isinstance(event, kind)]
