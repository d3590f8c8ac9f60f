"""eight downloads of 25 MiB at once, and other work beside clients that have stopped reading"""

import hashlib
import os
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx

from .. import BenchError, Figure
from ..daemon import ASSISTANT, Daemon, serving

MIB = 1024 * 1024
FILE_BYTES = 25 * MIB
CLIENTS = 8
MOST_GROWTH_MIB = 50


def measure() -> Iterator[Figure]:
    if not Path("/proc/self/clear_refs").exists():
        raise BenchError("Peak memory is read from /proc. Run this on Linux.")
    with serving(conversations=0) as daemon, ThreadPoolExecutor(CLIENTS) as clients:
        files = [_deliver(daemon) for _ in range(CLIENTS)]

        def download_all() -> None:
            list(clients.map(lambda file: _download(daemon, *file), files))

        process = Path(f"/proc/{daemon.pid}")
        (process / "clear_refs").write_text("5")  # forget the peak that publishing left
        before = _memory_mib(process, "VmRSS")
        yield Figure("Resident memory before", before, "MiB")
        yield Figure("Eight downloads", _median_ms(download_all, 3), "ms")
        yield Figure("Peak memory growth", _memory_mib(process, "VmHWM") - before, "MiB")
        yield Figure("A turn", _median_ms(daemon.turn, 50), "ms")

        with ExitStack() as open_replies:
            stalled = [open_replies.enter_context(daemon.http.stream("GET", path)) for path, _ in files]
            yield Figure("Eight downloads beside 8 stalled", _median_ms(download_all, 3), "ms")
            yield Figure("A turn beside 8 stalled", _median_ms(daemon.turn, 50), "ms")
            growth = _memory_mib(process, "VmHWM") - before
            yield Figure("Peak memory growth with 8 stalled", growth, "MiB")
            # A delete empties the write-ahead log, which a snapshot kept for a stalled client would hold up.
            doomed = files[0][0].removesuffix("/download")
            yield Figure("Delete a stalled client's file", _median_ms(lambda: daemon.call("DELETE", doomed), 1), "ms")
            for reply, (_, sha256) in zip(stalled, files, strict=True):
                _check(reply, sha256)
        if growth >= MOST_GROWTH_MIB:
            raise BenchError(f"Downloads raised the daemon's memory by {MOST_GROWTH_MIB} MiB or more.")


def _deliver(daemon: Daemon) -> tuple[str, str]:
    """A new result's download path and hash."""
    data = os.urandom(FILE_BYTES)
    (daemon.home / "teams/home/large.bin").write_bytes(data)
    exit = daemon.call("POST", f"{ASSISTANT}/runs", {"message": "/deliver large.bin"})
    if not exit["resultIds"]:
        raise BenchError(f"A file was not delivered: {exit['finalText']}")
    return f"/api/results/{exit['resultIds'][0]}/download", hashlib.sha256(data).hexdigest()


def _download(daemon: Daemon, path: str, sha256: str) -> None:
    with daemon.http.stream("GET", path) as reply:
        _check(reply, sha256)


def _check(reply: httpx.Response, sha256: str) -> None:
    digest = hashlib.sha256()
    for chunk in reply.iter_raw():
        digest.update(chunk)
    if digest.hexdigest() != sha256:
        raise BenchError(f"A download answered {reply.status_code}, with other bytes than were delivered.")


def _median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def _memory_mib(process: Path, field: str) -> float:
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024
