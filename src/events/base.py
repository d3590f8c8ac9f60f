"""What all events share, and the only kinds of string that they may hold.

The log cannot be erased, so free text stays out of it: an event cites such text by a `TextId`.
An event holds no type of the wire either: those change between releases, and stored bytes cannot.
"""

from typing import Annotated, ClassVar, TypeVar

import msgspec
from msgspec import Meta

from .names import Names

Id = Annotated[str, Meta(title="id")]
Name = Annotated[str, Meta(title="name")]
Title = Annotated[str, Meta(title="title")]
FolderPath = Annotated[str, Meta(title="path")]
Sha256 = Annotated[str, Meta(title="hash")]
TextId = Annotated[str, Meta(title="text id")]

S = TypeVar("S", bound=msgspec.Struct)

OWNER = "owner"
SYSTEM = "system"


class Value(msgspec.Struct, frozen=True, rename="camel"):
    """A part of an event, or the state that a rule decides on."""


class Event(Value, frozen=True):
    type: ClassVar[str]
    # Part of the stored topic. Raise it when a change keeps old bytes from decoding, and keep reading those.
    schema: ClassVar[int] = 1

    @property
    def stream(self) -> str:
        raise NotImplementedError

    def sentence(self, names: Names) -> str:
        """The event as the audit trail tells it: one sentence, whose unsaid subject is the actor."""
        raise NotImplementedError


class Span(Value, frozen=True):
    """Bytes of a transcript, from `start` up to `end`: whole lines."""

    start: int
    end: int
    sha256: Sha256


def recast(value: msgspec.Struct, kind: type[S]) -> S:
    """A stored value as its twin on the wire, or the other way round."""
    return msgspec.convert(value, kind, from_attributes=True)


def agent_actor(agent_id: str) -> str:
    return f"agent:{agent_id}"


def device_actor(token_id: str) -> str:
    return f"device:{token_id}"
