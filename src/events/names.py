"""What an event's audit sentence may ask about the things that the event cites by id."""

from typing import Protocol, TypeVar

E = TypeVar("E")


class Names(Protocol):
    """The log as it stood at one event. Each thing has the name that it had then."""

    def agent(self, agent_id: str) -> str: ...

    def source(self, source_id: str) -> str: ...

    def device(self, token_id: str) -> str: ...

    def result(self, result_id: str) -> str: ...

    def conversation(self, conversation_id: str) -> str: ...

    def former_title(self, conversation_id: str) -> str:
        """A conversation's title just before the event."""

    def earlier(self, kind: type[E]) -> list[E]:
        """The events of a class that came before this one in its stream, oldest first."""
