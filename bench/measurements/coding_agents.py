"""importing and searching coding agents' sessions, beside agentsview"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .. import BenchError, Figure, median_ms, sessions
from ..daemon import serving
from ..peers import agentsview
from ..server import Server, scratch_folder
from .search import await_index

MEGABYTES = int(os.environ.get("BENCH_MEGABYTES", "300"))
SAMPLES = os.environ.get("BENCH_SAMPLES")  # a folder of sessions to multiply, in place of made-up ones
SEARCHES, HITS = 20, 20


def measure() -> Iterator[Figure]:
    binary = agentsview.program()
    words = {"common": "the", "rarer": "package"} if SAMPLES else {"common": "w1", "rarer": "w5000"}
    with scratch_folder() as home:
        yield Figure(f"In {MEGABYTES} MB", sessions.fill(home, MEGABYTES * 10**6, SAMPLES), "sessions")
        yield from _turnlog(home, words)
        yield from _agentsview(binary, home, words)


def _turnlog(home: Path, words: dict[str, str]) -> Iterator[Figure]:
    with serving() as daemon:
        command = [sys.executable, "-m", "turnlog", "conversation", "import", "assistant", home]
        environment = {"PATH": os.environ["PATH"], "TURNLOG_HOME": str(daemon.home)}
        began = time.perf_counter()
        command_mib = _run(command, environment)
        await_index(daemon)
        yield Figure("turnlog, first import, indexed", time.perf_counter() - began, "s")
        yield Figure("turnlog, import again", median_ms(lambda: _run(command, environment), 3) / 1000, "s")
        yield Figure("turnlog, peak of daemon and command", daemon.memory_mib("VmHWM") + command_mib, "MiB")
        yield from _searches("turnlog", daemon, "/api/search?q=", words)


def _agentsview(binary: Path, home: Path, words: dict[str, str]) -> Iterator[Figure]:
    with agentsview.environment(home) as environment:
        began = time.perf_counter()
        peak_mib = _run([binary, "sync"], environment)
        yield Figure("agentsview, first import", time.perf_counter() - began, "s")
        yield Figure("agentsview, import again", median_ms(lambda: _run([binary, "sync"], environment), 3) / 1000, "s")
        yield Figure("agentsview, peak", peak_mib, "MiB")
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


def _run(command: list[Any], environment: dict[str, str]) -> float:
    """Gives the command's peak memory, in MiB."""
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise BenchError(f"{command} failed.")
    return usage.ru_maxrss / 1024
