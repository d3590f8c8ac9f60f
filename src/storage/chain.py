"""Checking the hash chain."""

from collections.abc import Iterable, Iterator
from itertools import islice

from ..events.catalog import EVENTS
from ..wire.errors import Damaged
from . import log
from .database import Db
from .log import GENESIS_HASH, Record, chain_hash

_PAGE_EVENTS = 500


def faults(records: Iterable[Record], last: int = 0, previous: str = GENESIS_HASH) -> Iterator[tuple[str, str]]:
    """Each place where the chain breaks, as what and how. One fault does not hide or cause the next."""
    for position, stream, version, topic, state, digest in records:
        if position <= last:
            yield f"Event {position}", f"is out of order: it comes after event {last}"
        elif position == last + 2:
            yield f"Event {last + 1}", "is missing: it was removed or moved"
        elif position > last + 2:
            yield f"Events {last + 1} to {position - 1}", "are missing: they were removed or moved"
        elif chain_hash(previous, position, stream, version, topic, state) != digest:
            yield f"Event {position} ({topic})", "does not match its hash: it was edited or reordered"
        elif topic not in EVENTS:
            yield f"Event {position} ({topic})", "is of a type that only a later release knows"
        last, previous = position, digest


def checked(records: Iterator[Record], last: int = 0, previous: str = GENESIS_HASH) -> Iterator[Record]:
    """Pass on the rows that follow a position and its hash, and raise before the first that cannot be trusted."""
    while page := list(islice(records, _PAGE_EVENTS)):
        for thing, problem in faults(page, last, previous):
            raise Damaged(f"{thing} {problem}. A log cannot be repaired: restore a backup.")
        yield from page
        last, previous = page[-1].position, page[-1].hash


def require_linked(db: Db, position: int) -> None:
    """Check one event against both its neighbours, so that giving it a fresh hash does not hide an edit."""
    list(checked(log.records(db, position - 1, 2), position - 1, log.hash_at(db, position - 1)))
