"""`turnlog conversation list` as a whole process, against Python importing the libraries that it needs"""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import Figure, milliseconds
from ..daemon import serving

REPEATS = 21
COMMANDS = (
    [Path(sys.executable).with_name("turnlog"), "conversation", "list", "assistant"],
    [sys.executable, "-c", "import httpx, rich.table, cyclopts"],
)


def measure() -> Iterator[Figure]:
    with serving() as daemon:
        for _ in range(20):
            daemon.turn()
        environment = {"PATH": os.environ["PATH"], "TURNLOG_HOME": str(daemon.home)}
        run = partial(subprocess.run, env=environment, stdout=subprocess.DEVNULL, check=True)
        times = [[milliseconds(partial(run, command)) for command in COMMANDS] for _ in range(REPEATS)]
    ours, imports = map(statistics.median, zip(*times, strict=True))
    yield Figure("The command", ours, "ms")
    yield Figure("The imports alone", imports, "ms")
    yield Figure("Slower by", ours / imports, "times")
