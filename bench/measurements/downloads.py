"""eight downloads of 25 MiB at once, and other work beside clients that have stopped reading"""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx

from .. import MIB, BenchError, Figure, median_ms
from ..daemon import Daemon, serving

FILE_BYTES = 25 * MIB
CLIENTS = 8
MOST_GROWTH_MIB = 50


def measure() -> Iterator[Figure]:
    with serving() as daemon, ThreadPoolExecutor(CLIENTS) as clients:
        files = [
            (daemon.save(data), hashlib.sha256(data).hexdigest()) for data in map(os.urandom, [FILE_BYTES] * CLIENTS)
        ]

        def download_all() -> None:
            list(clients.map(lambda file: _download(daemon, *file), files))

        before = daemon.memory_mib()
        Path(f"/proc/{daemon.pid}/clear_refs").write_text("5")  # forget the peak that publishing left
        yield Figure("Resident memory before", before, "MiB")
        yield Figure("Eight downloads", median_ms(download_all, 3), "ms")
        yield Figure("Peak memory growth", daemon.memory_mib("VmHWM") - before, "MiB")
        yield Figure("A turn", median_ms(daemon.turn, 50), "ms")

        with ExitStack() as open_replies:
            stalled = [open_replies.enter_context(daemon.http.stream("GET", path)) for path, _ in files]
            yield Figure("Eight downloads beside 8 stalled", median_ms(download_all, 3), "ms")
            yield Figure("A turn beside 8 stalled", median_ms(daemon.turn, 50), "ms")
            growth = daemon.memory_mib("VmHWM") - before
            yield Figure("Peak memory growth with 8 stalled", growth, "MiB")
            # A delete empties the write-ahead log, which a snapshot kept for a stalled client would hold up.
            doomed = files[0][0].removesuffix("/download")
            yield Figure("Delete a stalled client's file", median_ms(lambda: daemon.call("DELETE", doomed), 1), "ms")
            for reply, (_, sha256) in zip(stalled, files, strict=True):
                _check(reply, sha256)
        if growth >= MOST_GROWTH_MIB:
            raise BenchError(f"Downloads raised the daemon's memory by {MOST_GROWTH_MIB} MiB or more.")


def _download(daemon: Daemon, path: str, sha256: str) -> None:
    with daemon.http.stream("GET", path) as reply:
        _check(reply, sha256)


def _check(reply: httpx.Response, sha256: str) -> None:
    digest = hashlib.sha256()
    for chunk in reply.iter_raw():
        digest.update(chunk)
    if digest.hexdigest() != sha256:
        raise BenchError(f"A download answered {reply.status_code}, with other bytes than were delivered.")
