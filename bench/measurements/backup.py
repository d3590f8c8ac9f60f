"""the commands on a home with 1 GiB of results that do not compress"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .. import MIB, BenchError, Figure
from ..daemon import serving
from ..server import scratch_folder

SIZES = [25 * MIB] * 40 + [24 * MIB]
# A child starts with its parent's peak, so a small process stands between the benchmark and the command.
PEAK_OF_CHILD = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def measure() -> Iterator[Figure]:
    with serving() as daemon, scratch_folder() as folder:
        for size in SIZES:
            daemon.save(os.urandom(size))
        archive = f"{folder}/backup.tar.gz"
        yield from command_figures("Back up", daemon.home, "backup", "create", archive)
        yield from command_figures("Restore", folder / "restored", "backup", "restore", archive)


def command_figures(name: str, home: Path, *words: str, variables: dict[str, str] | None = None) -> Iterator[Figure]:
    began, environment = time.perf_counter(), os.environ | (variables or {}) | {"TURNLOG_HOME": str(home)}
    command = [sys.executable, "-c", PEAK_OF_CHILD, sys.executable, "-m", "turnlog", *words]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE)
    if done.returncode:
        raise BenchError(f"`turnlog {' '.join(words)}` failed.")
    yield Figure(f"{name}, time", time.perf_counter() - began, "s")
    yield Figure(f"{name}, peak memory", int(done.stdout) / (MIB if sys.platform == "darwin" else 1024), "MiB")
