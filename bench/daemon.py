"""`turnlog serve` on a throwaway home, and ways to fill it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from . import BenchError

ASSISTANT = "/api/agents/assistant"
CONVERSATIONS = 1000
START_SECONDS = 60
# Not the system's temporary folder, which may be memory, where syncing costs nothing.
SCRATCH = Path(__file__).parents[1] / ".bench"


class Daemon:
    def __init__(self, home: Path, url: str, pid: int) -> None:
        self.home, self.url, self.pid = home, url, pid
        self.token = (home / "owner.token").read_text().strip()
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {self.token}"}, timeout=60, trust_env=False
        )

    def call(self, method: str, path: str, body: object = None) -> Any:
        reply = self.http.request(method, path, json=body)
        if not reply.is_success:
            raise BenchError(f"{method} {path} answered {reply.status_code}: {reply.text}")
        return reply.json()

    def turn(self, conversation_id: str | None = None) -> str:
        """One turn with the model `none`, in a new conversation unless one is named. Returns the conversation's id."""
        target = {"conversationId": conversation_id} if conversation_id else {}
        exit = self.call("POST", f"{ASSISTANT}/runs", {"message": "Which products sold best in March?", **target})
        if exit["kind"] != "completed":
            raise BenchError(f"A turn ended as {exit['kind']}: {exit['reason']}")
        return exit["conversationId"]


@contextmanager
def serving(conversations: int = CONVERSATIONS) -> Iterator[Daemon]:
    """A daemon whose Agent `assistant` has this many conversations of one turn."""
    SCRATCH.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        home = Path(folder)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TURNLOG_")}
        command = [sys.executable, "-m", "turnlog", "serve", "--port", "0"]
        with subprocess.Popen(command, env={**environment, "TURNLOG_HOME": folder}, stdout=subprocess.DEVNULL) as child:
            try:
                daemon = Daemon(home, _url_once_started(home, child), child.pid)
                with daemon.http:
                    for _ in range(conversations):
                        daemon.turn()
                    yield daemon
            finally:
                child.terminate()


def _url_once_started(home: Path, child: subprocess.Popen[bytes]) -> str:
    address, deadline = home / "daemon.json", time.monotonic() + START_SECONDS
    while not address.exists():
        if child.poll() is not None or time.monotonic() > deadline:
            raise BenchError("The daemon did not start. Try `turnlog serve` to see why.")
        time.sleep(0.02)
    return json.loads(address.read_text())["url"]
