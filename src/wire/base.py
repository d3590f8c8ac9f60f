"""Base classes and field types of the wire Structs."""

import unicodedata
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from .errors import InvalidRequest
from .limits import PAGE_DEFAULT

MAX_INTEGER = 2**53 - 1  # the largest that every JSON reader keeps exact

T = TypeVar("T")
Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]


class Wire(msgspec.Struct, frozen=True, rename="camel"):
    """A reply. Readers ignore fields that they do not know, so later releases can add some."""


class Body(Wire, frozen=True, forbid_unknown_fields=True):
    """A request. Unknown fields are refused: a misspelt `conversationId` must not send a message elsewhere."""


class Page(Wire, frozen=True):
    limit: int = PAGE_DEFAULT
    offset: int = 0

    def of(self, everything: list[T]) -> list[T]:
        return everything[self.offset :][: self.limit]


EVERYTHING = Page(limit=MAX_INTEGER)


class Listing(Wire, frozen=True):
    total: int
    limit: int
    offset: int


class Deleted(Wire, frozen=True):
    deleted: bool = True


def one_line(text: str, what: str, most: int) -> str:
    """A title or name, trimmed and checked."""
    text = text.strip()
    if not 1 <= len(text) <= most:
        raise InvalidRequest(f"The {what} must have 1 to {most} characters; it has {len(text)}.")
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise InvalidRequest(f"The {what} must be one line, without control characters.")
    return text


def given_fields(changes: Wire) -> dict[str, Any]:
    return {field: value for field, value in msgspec.structs.asdict(changes).items() if value is not msgspec.UNSET}
