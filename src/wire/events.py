from typing import Any

from .base import Wire


class LoggedEvent(Wire, frozen=True):
    position: int
    stream: str
    version: int
    type: str
    at: int
    actor: str
    data: dict[str, Any]
    hash: str


class EventPage(Wire, frozen=True):
    """`next` is the `after` of the following page. An empty page means that there is nothing more yet."""

    events: list[LoggedEvent]
    next: int
