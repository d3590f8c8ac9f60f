"""a followed folder: what it costs while idle, and how soon a new line is found"""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .. import BenchError, Figure, milliseconds
from ..daemon import ASSISTANT, Daemon, serving
from ..server import scratch_folder

FILES, FOLDERS, LINES, IDLE_SECONDS, SETTLE_SECONDS = 500, 50, 10, 20, 7
AT = "2025-03-01T10:00:00.000Z"


def measure() -> Iterator[Figure]:
    with serving() as daemon, scratch_folder() as folder:
        paths = [folder / f"{number % FOLDERS}/{number}.jsonl" for number in range(FILES)]
        for path in paths:
            path.parent.mkdir(exist_ok=True)
            _append(path, {"type": "session", "version": 3, "id": path.stem, "timestamp": AT, "cwd": "/project"})
            _say(path, 0)
        yield Figure("CPU while idle, with no follow", _idle(daemon), "ms/s")
        daemon.call("POST", f"{ASSISTANT}/follows", {"path": str(folder)})
        _until(lambda: daemon.call("GET", "/api/follows")["follows"][0]["state"] == "following")
        yield Figure(f"CPU while idle, following {FILES} files", _idle(daemon), "ms/s")
        waits = [milliseconds(partial(_say_and_find, daemon, paths[0], line + 1)) for line in range(LINES)]
        yield Figure("a new line is found, median", statistics.median(waits), "ms")
        yield Figure("a new line is found, slowest", max(waits), "ms")


def _idle(daemon: Daemon) -> float:
    time.sleep(SETTLE_SECONDS)
    before = daemon.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return 1000 * (daemon.cpu_seconds() - before) / IDLE_SECONDS


def _say_and_find(daemon: Daemon, path: Path, number: int) -> None:
    _say(path, number)
    _until(lambda: daemon.call("GET", f"/api/search?q=word{number}")["total"])


def _say(path: Path, number: int) -> None:
    message = {"role": "user", "content": [{"type": "text", "text": f"word{number}"}], "timestamp": 1740823200000}
    parent = f"e{number - 1}" if number else None
    _append(path, {"type": "message", "id": f"e{number}", "parentId": parent, "timestamp": AT, "message": message})


def _append(path: Path, record: object) -> None:
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")


def _until(check: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not check():
        if time.monotonic() > deadline:
            raise BenchError("The daemon did not keep up with the folder.")
        time.sleep(0.02)
