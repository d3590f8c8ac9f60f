"""turnlog against itself, as a home and a conversation grow"""

import os
import sqlite3
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing

from .. import Figure, milliseconds, wrk
from ..daemon import Daemon, serving

SMALL, LARGE = 1000, 100_000
EARLY, LATE, SAMPLE = 10, 2000, 100
MOST_CREATES_EACH = 2000


def measure() -> Iterator[Figure]:
    yield from _many_conversations()
    yield from _long_conversation()


def _many_conversations() -> Iterator[Figure]:
    def listing(daemon: Daemon) -> float:
        return wrk.repeat(daemon.listing()).rate

    def creating(daemon: Daemon) -> float:
        return wrk.in_order([daemon.creating(MOST_CREATES_EACH) for _ in range(wrk.CONNECTIONS)]).rate

    with serving() as small, serving() as large:
        for daemon, count in ((small, SMALL), (large, LARGE)):
            for request in daemon.creating(count, "assistant"):
                daemon.send(request)
        os.sync()
        for job, work in (("List", listing), ("Create", creating)):
            few, many = _alternating(work, small, large, wrk.ROUNDS)
            yield Figure(f"{job} at {SMALL:,} conversations", few, "requests/s")
            yield Figure(f"{job} at {LARGE:,} conversations", many, "requests/s")
            yield Figure(f"{job}, slower by", few / many, "times")


def _long_conversation() -> Iterator[Figure]:
    with serving() as daemon:
        long = daemon.turn()
        early_bytes = _bytes_a_turn(daemon, long, LATE // 10)
        _bytes_a_turn(daemon, long, LATE * 8 // 10)
        late_bytes = _bytes_a_turn(daemon, long, LATE // 10)
        young = [daemon.turn() for _ in range(SAMPLE)]
        for conversation in young * (EARLY - 2):
            daemon.turn(conversation)

        def turn(choose: Callable[[], str]) -> float:
            return milliseconds(lambda: daemon.turn(choose()))

        early, late = _alternating(turn, young.pop, lambda: long, len(young))
        yield Figure(f"Turn {EARLY}", early, "ms")
        yield Figure(f"Turn {LATE:,}", late, "ms")
        yield Figure("Turn, slower by", late / early, "times")
        yield Figure(f"Stored for each of the first {LATE // 10}", early_bytes, "bytes")
        yield Figure(f"Stored for each of the last {LATE // 10}", late_bytes, "bytes")
        yield Figure("Stored, more by", late_bytes / early_bytes, "times")


def _alternating(work: Callable[..., float], first: object, second: object, rounds: int) -> tuple[float, float]:
    """Both medians, taken turn about, so that a change in the machine's speed meets both."""
    firsts, seconds = zip(*((work(first), work(second)) for _ in range(rounds)), strict=True)
    return statistics.median(firsts), statistics.median(seconds)


def _bytes_a_turn(daemon: Daemon, conversation: str, turns: int) -> float:
    before = _stored(daemon)
    for _ in range(turns):
        daemon.turn(conversation)
    return (_stored(daemon) - before) / turns


def _stored(daemon: Daemon) -> int:
    """The transcripts, the database and the index, whatever of them is still in a write-ahead log."""
    daemon.call("GET", "/api/search?q=products")  # it waits for the index
    total = sum(file.stat().st_size for file in daemon.home.rglob("*.jsonl"))
    for file in daemon.home.glob("*.db"):
        with closing(sqlite3.connect(file)) as db:
            total += db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
    return total
