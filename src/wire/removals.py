"""What a destructive request would take and leave."""

from typing import Literal

from .base import Wire

Extra = Literal["uploads", "results"]


class Choice(Wire, frozen=True):
    """What stays unless the request sets `name` to true."""

    name: Extra
    question: str


class Removal(Wire, frozen=True):
    """Words for a person who is about to confirm."""

    question: str
    goes: list[str]
    stays: list[str]
    choices: tuple[Choice, ...] = ()


class Copies(Wire, frozen=True):
    """What still holds a part of an erased conversation: `uploads` as workspace paths, the others as ids."""

    uploads: tuple[str, ...] = ()
    results: tuple[str, ...] = ()
    forks: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
