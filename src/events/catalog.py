"""Every event type, by the topic that it is stored under."""

from . import (
    agent,
    approval,
    conversation,
    erasure,
    home,
    job,
    lease,
    note,
    policy,
    result,
    run,
    selection,
    send,
    source,
    team,
    telegram,
    token,
    trigger,
)
from .base import Event

_STREAMS = (
    team,
    agent,
    policy,
    token,
    source,
    selection,
    conversation,
    erasure,
    lease,
    run,
    result,
    approval,
    note,
    trigger,
    job,
    telegram,
    send,
    home,
)


def topic_of(kind: type[Event]) -> str:
    return f"{kind.type}.v{kind.schema}"


def type_of(topic: str) -> str:
    return topic.rpartition(".")[0]


EVENTS: dict[str, type[Event]] = {
    topic_of(kind): kind
    for stream in _STREAMS
    for kind in vars(stream).values()
    if isinstance(kind, type) and issubclass(kind, Event) and "type" in vars(kind)
}
