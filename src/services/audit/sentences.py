"""An event as one plain sentence, whose subject is the actor. Things have the names that they had then."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import asdict

from ...formats.phrases import short
from ...storage import log
from ...storage.log import Record
from ...wire.events import LoggedEvent
from .reading import E, Facts, decoded
from .titles import with_title


class Entry(LoggedEvent, frozen=True):
    """An event, and how it reads. `intact` is false if it does not match its hash."""

    who: str
    text: str
    intact: bool


@dataclass(frozen=True)
class NamesAt:
    """The `Names` of the event at a position of a stream."""

    facts: Facts
    stream: str
    position: int

    def agent(self, agent_id: str) -> str:
        return self.facts.name("agent", agent_id, self.position)

    def source(self, source_id: str) -> str:
        return self.facts.name("source", source_id, self.position)

    def device(self, token_id: str) -> str:
        return f"{self.facts.name('token', token_id, self.position)} ({short(token_id)})"

    def result(self, result_id: str) -> str:
        return f"{self.facts.name('result', result_id, self.position)} ({short(result_id)})"

    def conversation(self, conversation_id: str) -> str:
        return f"{self._title(conversation_id, self.position)} ({short(conversation_id)})"

    def former_title(self, conversation_id: str) -> str:
        return self._title(conversation_id, self.position - 1)

    def earlier(self, kind: type[E]) -> list[E]:
        return self.facts.earlier(kind, self.stream, self.position)

    def _title(self, conversation_id: str, position: int) -> str:
        return f"“{self.facts.name('conversation', conversation_id, position)}”"


def entry(facts: Facts, event: LoggedEvent) -> Entry:
    *before, record = [row for row in log.records(facts.db, event.position - 2, 2) if row.position <= event.position]
    previous_hash = before[0].hash if before else log.GENESIS_HASH
    expected = log.chain_hash(previous_hash, record.position, record.stream, record.version, record.topic, record.state)
    who = facts.who(event.actor, event.position)
    return Entry(
        **asdict(with_title(facts.db, event)), who=who, text=_sentence(facts, record), intact=record.hash == expected
    )


def in_order(facts: Facts, events: Iterable[LoggedEvent]) -> list[Entry]:
    by_position = {event.position: event for event in events}
    return [entry(facts, by_position[position]) for position in sorted(by_position)]


def _sentence(facts: Facts, record: Record) -> str:
    if (event := decoded(record)) is None:
        return "This event cannot be read."
    try:
        return event.sentence(NamesAt(facts, record.stream, record.position))
    except LookupError:
        return f"Recorded {event.type}, after an event that is missing or cannot be read."
