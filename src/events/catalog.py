"""Every event type, by the topic that it is stored under."""

from ..modules import defined_in
from .base import Event


def topic_of(kind: type[Event]) -> str:
    return f"{kind.type}.v{kind.schema}"


def type_of(topic: str) -> str:
    return topic.rpartition(".")[0]


EVENTS: dict[str, type[Event]] = {
    topic_of(kind): kind for kind in defined_in(__package__, type) if issubclass(kind, Event) and "type" in vars(kind)
}
