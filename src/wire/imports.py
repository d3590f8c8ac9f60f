"""Importing session files, and telling without reading one that it has not changed."""

import hashlib
import os
from typing import Annotated

from msgspec import Meta

from .base import Body, Wire
from .conversations import Conversation

STAMPS_AT_ONCE = 1000
STAMP_PATTERN = "^[0-9a-f]{64}$"


class Stamps(Body, frozen=True):
    stamps: Annotated[list[Annotated[str, Meta(min_length=64, max_length=64)]], Meta(max_length=STAMPS_AT_ONCE)]


class Unchanged(Wire, frozen=True):
    """The conversation of each stamp that an import has had. It is null if there was none, or it has been erased."""

    conversations: dict[str, Conversation | None]


def stamp_of(path: str | os.PathLike[str], status: os.stat_result) -> str:
    """Any write to the file gives another. Take it before reading."""
    state = (os.path.abspath(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return hashlib.sha256(ascii(state).encode()).hexdigest()
