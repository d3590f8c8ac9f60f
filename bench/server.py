"""A server process under measurement."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from . import BenchError

START_SECONDS = 120
# Not the system's temporary folder, which may be memory, where syncing costs nothing.
SCRATCH = Path(__file__).parents[1] / ".bench"


class Server:
    def __init__(self, home: Path, url: str, pid: int) -> None:
        self.home, self.url, self.pid = home, url, pid
        self.http = httpx.Client(base_url=url, timeout=60, trust_env=False)

    def send(self, request: httpx.Request) -> httpx.Response:
        reply = self.http.send(request)
        if not reply.is_success:
            raise BenchError(f"{request.method} {request.url} answered {reply.status_code}: {reply.text}")
        return reply

    def call(self, method: str, path: str, body: object = None) -> Any:
        return self.send(self.http.build_request(method, path, json=body)).json()

    def memory_mib(self, field: str = "VmRSS") -> float:
        if not (status := Path(f"/proc/{self.pid}/status")).exists():
            raise BenchError("Memory is read from /proc. Run this on Linux.")
        return int(dict(line.split(":", 1) for line in status.read_text().splitlines())[field].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    SCRATCH.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        yield Path(folder)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(command: list[Any], environment: dict[str, str], health: str) -> Iterator[int]:
    """Gives the process's id once the URL `health` answers."""
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, env=environment, stdout=log, stderr=log) as child:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(health):
                if child.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise BenchError(f"{command[0]} did not start:\n{log.read().decode()[-2000:]}")
                time.sleep(0.05)
            yield child.pid
        finally:
            child.terminate()


def _answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False
