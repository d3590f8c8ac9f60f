"""turns beside 300 event streams that nobody reads, and the temporary files of downloads that nobody reads"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from .. import MIB, BenchError, Figure, median_ms
from ..daemon import Daemon, serving

STREAMS, TURNS, DOWNLOADS = 300, 100, 8
PATIENCE_SECONDS = 90


def measure() -> Iterator[Figure]:
    with serving() as daemon, ExitStack() as unread:
        unbounded = httpx.Limits(max_connections=None)
        readers = httpx.Client(base_url=daemon.url, headers=daemon.http.headers, limits=unbounded, trust_env=False)
        unread.enter_context(readers)
        yield from _turns(daemon, "alone")
        for _ in range(STREAMS):
            unread.enter_context(readers.stream("GET", "/api/events/stream"))
        yield from _turns(daemon, f"beside {STREAMS} new streams")
        yield from _turns(daemon, "after 200 more", warming=200)

        path = daemon.save(os.urandom(25 * MIB))
        for _ in range(DOWNLOADS):
            unread.enter_context(readers.stream("GET", path))
        yield Figure("Files of unread downloads", _temporary_files(daemon), "files")
        began = time.monotonic()
        while _temporary_files(daemon):
            if time.monotonic() - began > PATIENCE_SECONDS:
                raise BenchError("Unread downloads keep their temporary files.")
            time.sleep(1)
        yield Figure("They are gone after", time.monotonic() - began, "s")


def _turns(daemon: Daemon, name: str, warming: int = 0) -> Iterator[Figure]:
    conversation = daemon.turn()
    for _ in range(warming):
        daemon.turn(conversation)
    before = daemon.cpu_seconds()
    yield Figure(f"A turn, {name}", median_ms(lambda: daemon.turn(conversation), TURNS), "ms")
    yield Figure("  the daemon's CPU time for each", 1000 * (daemon.cpu_seconds() - before) / TURNS, "ms")


def _temporary_files(daemon: Daemon) -> int:
    count = 0
    for descriptor in Path(f"/proc/{daemon.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += (target := descriptor.readlink()).is_relative_to(daemon.home) and target.name.endswith("(deleted)")
    return count
