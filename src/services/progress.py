"""Telling whoever watches how far long work has come."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

# Told the name of a stage, how much of it is done, and its total.
Progress = Callable[[str, int, int], None]


def quietly(stage: str, done: int, total: int) -> None:
    """A `Progress` for when nobody watches."""


EVENTS_AT_ONCE = 2000


def reporting(things: Iterable[T], progress: Progress, stage: str, total: int, every: int = 1) -> Iterator[T]:
    done, rest = 0, iter(things)
    while bunch := list(islice(rest, every)):
        progress(stage, done, total)
        yield from bunch
        done += len(bunch)
    progress(stage, total, total)
