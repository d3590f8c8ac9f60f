"""importing and searching coding agents' sessions, beside agentsview"""

# Both start from the same files and an empty index, and are timed until all can be searched. The work is not the same:
# turnlog also indexes tools' text and keeps each file's own bytes. Its daemon is already up, and counts in its memory.

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import BenchError, Figure, median_ms, sessions
from ..commands import TURNLOG, output_of, peak_mib
from ..daemon import serving
from ..peers import agentsview
from ..server import Server, scratch_folder
from .search import await_index

MEGABYTES = int(os.environ.get("BENCH_MEGABYTES", "300"))
SAMPLES = os.environ.get("BENCH_SAMPLES")  # a folder of sessions to multiply, in place of made-up ones
REPEATS, SEARCHES, HITS = 5, 10, 20


def measure() -> Iterator[Figure]:
    binary = agentsview.program()
    words = {"common": "the", "rarer": "package"} if SAMPLES else {"common": "w1", "rarer": "w5000"}
    with scratch_folder() as home:
        yield Figure(f"In {MEGABYTES} MB", sessions.fill(home, MEGABYTES * 10**6, SAMPLES), "sessions")
        yield from _turnlog(home, words)
        yield from _agentsview(binary, home, words)


def _turnlog(home: Path, words: dict[str, str]) -> Iterator[Figure]:
    with serving() as daemon:
        command = [*TURNLOG, "conversation", "import", "assistant", home]
        environment = {"PATH": os.environ["PATH"], "TURNLOG_HOME": str(daemon.home)}
        began = time.perf_counter()
        command_mib = peak_mib(command, environment)
        await_index(daemon)
        yield Figure("turnlog, first import, indexed", time.perf_counter() - began, "s")
        again_ms = median_ms(lambda: output_of(command, environment), REPEATS)
        yield Figure("turnlog, import again", again_ms / 1000, "s")
        yield Figure("turnlog, peak of daemon and command", daemon.memory_mib("VmHWM") + command_mib, "MiB")
        yield from _searches("turnlog", daemon, "/api/search?q=", words)


def _agentsview(binary: Path, home: Path, words: dict[str, str]) -> Iterator[Figure]:
    with agentsview.environment(home) as environment:
        began = time.perf_counter()
        sync_mib = peak_mib([binary, "sync"], environment)
        yield Figure("agentsview, first import", time.perf_counter() - began, "s")
        again_ms = median_ms(lambda: output_of([binary, "sync"], environment), REPEATS)
        yield Figure("agentsview, import again", again_ms / 1000, "s")
        yield Figure("agentsview, peak", sync_mib, "MiB")
        with agentsview.serving(binary, environment) as server:
            # Its ranked search covers messages only. The other covers tools too, and does not rank.
            yield from _searches("agentsview, messages", server, "/api/v1/search?q=", words)
            everything = "/api/v1/search/content?include_one_shot=true&include_children=true&pattern="
            yield from _searches("agentsview, all text", server, everything, words)


def _searches(name: str, server: Server, path: str, words: dict[str, str]) -> Iterator[Figure]:
    for kind, word in words.items():
        search = partial(server.call, "GET", f"{path}{word}&limit={HITS}")
        if not any(found for found in search().values() if isinstance(found, list)):
            raise BenchError(f"{name} did not find {word!r}.")
        yield Figure(f"{name}, {kind} word", median_ms(search, SEARCHES), "ms")
