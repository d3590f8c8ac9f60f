"""Running a command to its end, and what that takes."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from . import MIB, BenchError, Figure

Command = Sequence[str | Path]

TURNLOG = (sys.executable, "-m", "turnlog")
_PEAK_OF_CHILD = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def output_of(command: Command, environment: Mapping[str, str]) -> bytes:
    if (done := subprocess.run(command, env=environment, stdout=subprocess.PIPE)).returncode:
        raise BenchError(f"{command} failed.")
    return done.stdout


def peak_mib(command: Command, environment: Mapping[str, str]) -> float:
    """Through a small process, since a child's peak is never below that of the process that started it."""
    peak = int(output_of([sys.executable, "-S", "-c", _PEAK_OF_CHILD, *command], environment))
    return peak / (MIB if sys.platform == "darwin" else 1024)


def command_figures(name: str, home: Path, *words: str, variables: dict[str, str] | None = None) -> Iterator[Figure]:
    began = time.perf_counter()
    peak = peak_mib([*TURNLOG, *words], os.environ | (variables or {}) | {"TURNLOG_HOME": str(home)})
    yield Figure(f"{name}, time", time.perf_counter() - began, "s")
    yield Figure(f"{name}, peak memory", peak, "MiB")
