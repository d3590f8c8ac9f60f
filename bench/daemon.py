"""`turnlog serve` on a throwaway home, and the requests of each job."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import httpx

from . import MESSAGE, BenchError
from .server import Server, free_port, scratch_folder, started

ASSISTANT = "/api/agents/assistant"


class Daemon(Server):
    name = "turnlog"

    def turn(self, conversation_id: str | None = None) -> str:
        """One turn, in a new conversation unless one is named. Returns the conversation's id."""
        exit = self.send(self.turning(conversation_id)).json()
        if exit["kind"] != "completed":
            raise BenchError(f"A turn ended as {exit['kind']}: {exit['reason']}")
        return exit["conversationId"]

    def save(self, data: bytes) -> str:
        """Deliver a file, and return where to download it."""
        (self.home / "teams/home/data.bin").write_bytes(data)
        exit = self.call("POST", f"{ASSISTANT}/runs", {"message": "/deliver data.bin"})
        if not exit["resultIds"]:
            raise BenchError(f"A file was not delivered: {exit['finalText']}")
        return f"/api/results/{exit['resultIds'][0]}/download"

    def listing(self) -> httpx.Request:
        return self.http.build_request("GET", f"{ASSISTANT}/conversations")

    def history(self, conversation_id: str) -> httpx.Request:
        return self.http.build_request("GET", f"{ASSISTANT}/conversations/{conversation_id}")

    def turning(self, conversation_id: str | None) -> httpx.Request:
        body = {"message": MESSAGE, "conversationId": conversation_id}
        return self.http.build_request("POST", f"{ASSISTANT}/runs", json=body)

    def creating(self, count: int, agent: str | None = None) -> list[httpx.Request]:
        """For one client, with an Agent to itself, so that it always knows the selection."""
        agent = agent or self.call("POST", "/api/agents", {"name": uuid4().hex[:12], "teamId": "home"})["agent"]["id"]
        path, requests = f"/api/agents/{agent}/conversations", []
        selection = self.call("GET", path)["selection"]
        for _ in range(count):
            body = {"requestId": str(uuid4()), "expectedSelection": selection}
            requests.append(self.http.build_request("POST", path, json=body))
            selection = {"conversationId": body["requestId"], "revision": selection["revision"] + 1}
        return requests


@contextmanager
def serving(variables: dict[str, str] | None = None) -> Iterator[Daemon]:
    with scratch_folder() as home:
        url = f"http://127.0.0.1:{(port := free_port())}"
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TURNLOG_")}
        environment |= variables or {}
        command = [sys.executable, "-m", "turnlog", "serve", "--port", str(port)]
        with started(command, environment | {"TURNLOG_HOME": str(home)}, f"{url}/api/health") as pid:
            daemon = Daemon(home, url, pid)
            daemon.http.headers["Authorization"] = f"Bearer {(home / 'owner.token').read_text().strip()}"
            yield daemon
