"""purging a conversation of two messages, in an empty home and in two large ones"""

import random
import sqlite3
import statistics
from collections.abc import Iterator
from contextlib import closing

from turnlog.storage import texts

from .. import BenchError, Figure, milliseconds
from ..daemon import ASSISTANT, Daemon, serving
from .search import await_index, import_messages

CONVERSATIONS, TEXTS, PURGES = 80, 100_000, 10
MOST_TIMES = 5


def measure() -> Iterator[Figure]:
    with serving() as daemon:
        empty = _purge(daemon, [daemon.turn() for _ in range(PURGES)])
        yield Figure("An empty home", empty, "ms")
    for name, fill in (("80,000 messages", _add_messages), ("100,000 stored texts", _add_texts)):
        with serving() as daemon:
            full = _purge(daemon, fill(daemon))
        yield Figure(name, full, "ms")
        yield Figure(f"{name}, against empty", full / empty, "times")
        if full > MOST_TIMES * empty:
            raise BenchError(f"With {name}, a purge takes over {MOST_TIMES} times as long.")


def _purge(daemon: Daemon, conversation_ids: list[str]) -> float:
    await_index(daemon)
    requests = [daemon.http.build_request("DELETE", f"{ASSISTANT}/conversations/{one}") for one in conversation_ids]
    return statistics.median(milliseconds(lambda: daemon.send(request)) for request in requests)  # noqa: B023


def _add_messages(daemon: Daemon) -> list[str]:
    """The conversations to purge lie among the others, old and new."""
    chance, to_purge = random.Random(1), []
    for number in range(CONVERSATIONS):
        import_messages(daemon, chance)
        if number % (CONVERSATIONS // PURGES) == 0:
            to_purge.append(daemon.turn())
    return to_purge


def _add_texts(daemon: Daemon) -> list[str]:
    """The texts are stored directly, since as many requests would take minutes."""
    with closing(sqlite3.connect(daemon.home / "turnlog.db")) as db, db:
        for number in range(TEXTS):
            texts.put_str(db, f"A text of the length of a title, number {number}")
    return [daemon.turn() for _ in range(PURGES)]
