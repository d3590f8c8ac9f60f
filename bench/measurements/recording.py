"""keeping an outside agent's turns, beside the OpenAI Agents SDK's SQLiteSession and Agno"""

import asyncio
import sqlite3
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from uuid import uuid4

from agents import SQLiteSession

from .. import MESSAGE, Figure, milliseconds, peers
from ..daemon import ASSISTANT, serving
from ..server import scratch_folder

EARLY, LATE, SAMPLE = 10, 2000, 50
TURN = [{"role": "user", "content": MESSAGE}, {"role": "assistant", "content": peers.REPLY}]


def measure() -> Iterator[Figure]:
    yield from _turnlog()
    yield from _sqlite_session()
    yield from _agno()


def _turnlog() -> Iterator[Figure]:
    with serving() as daemon:

        def turn(key: str, before: int) -> None:
            body = {"key": key, "requestId": str(uuid4()), "messages": TURN, "expectedCount": before * len(TURN)}
            daemon.call("POST", f"{ASSISTANT}/recordings", body)

        def stored() -> int:
            daemon.call("GET", "/api/search?q=products")  # it waits for the index
            return _stored(daemon.home)

        yield from _growth("turnlog", turn, stored)


def _sqlite_session() -> Iterator[Figure]:
    with scratch_folder() as folder, asyncio.Runner() as runner:
        sessions: dict[str, SQLiteSession] = {}

        def turn(key: str, before: int) -> None:
            if not before:
                sessions[key] = SQLiteSession(key, folder / "sessions.db")
            runner.run(sessions[key].add_items(TURN))

        yield from _growth("SQLiteSession", turn, lambda: _stored(folder))


def _agno() -> Iterator[Figure]:
    """Agno cannot be given a turn, so it runs one with a model that answers at once."""
    with peers.serving(peers.Agno) as agno:
        yield from _growth("Agno", lambda key, _: agno.send(agno.turning(key)), lambda: _stored(agno.home))


def _growth(name: str, turn: Callable[[str, int], object], stored: Callable[[], int]) -> Iterator[Figure]:
    turns = {key: count() for key in ("long", *(f"young-{number}" for number in range(SAMPLE)))}
    young = list(turns)[1:]

    def add(key: str) -> float:
        return milliseconds(lambda: turn(key, next(turns[key])))

    def bytes_a_turn(keys: list[str]) -> float:
        before = stored()
        for key in keys:
            add(key)
        return (stored() - before) / len(keys)

    for key in young * (EARLY - 1):
        add(key)
    early_bytes, _, late_bytes = (bytes_a_turn(["long"] * (LATE * tenths // 10)) for tenths in (1, 8, 1))
    # Turn about, so that a change in the machine's speed meets both.
    early, late = map(statistics.median, zip(*((add(key), add("long")) for key in young), strict=True))
    yield Figure(f"{name}, turn {EARLY}", early, "ms")
    yield Figure(f"{name}, turn {LATE:,}", late, "ms")
    yield Figure(f"{name}, slower by", late / early, "times")
    yield Figure(f"{name}, each of the first {LATE // 10}", early_bytes, "bytes")
    yield Figure(f"{name}, each of the last {LATE // 10}", late_bytes, "bytes")


def _stored(folder: Path) -> int:
    """Transcripts and databases, with whatever of those is still in a write-ahead log."""
    total = sum(file.stat().st_size for file in folder.rglob("*.jsonl"))
    for file in folder.glob("*.db"):
        with closing(sqlite3.connect(file)) as db:
            total += db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
    return total
