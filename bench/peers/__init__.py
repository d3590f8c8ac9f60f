"""Agno and Google ADK, each in an environment of its own, with a model that answers at once or over HTTP."""

import base64
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import httpx

from .. import MESSAGE, BenchError
from ..server import SCRATCH, Server, free_port, scratch_folder, started

HERE = Path(__file__).parent
REPLY = "Espresso beans."
HTTP_MODEL = "openai-chat:scripted"  # as turnlog names it
_ENVIRONMENT = {"PATH": os.environ["PATH"], "AGNO_TELEMETRY": "false", "DO_NOT_TRACK": "1", "BENCH_REPLY": REPLY}


class Peer(Server):
    def turn(self, conversation_id: str | None = None) -> str:
        if conversation_id is None:
            self.send(self.creation(conversation_id := str(uuid4())))
        if REPLY not in (reply := self.send(self.turning(conversation_id)).text):
            raise BenchError(f"A turn of {self.name} failed: {reply}")
        return conversation_id

    def creating(self, count: int) -> list[httpx.Request]:
        return [self.creation(str(uuid4())) for _ in range(count)]


class Agno(Peer):
    name, requirement = "Agno", "agno[os,sqlite,openai]==3.1.10"

    @staticmethod
    def command(programs: Path, folder: Path, port: int) -> list[object]:
        return [programs / "python", HERE / "agno_server.py", folder, str(port)]

    def creation(self, conversation_id: str) -> httpx.Request:
        body = {"session_id": conversation_id, "agent_id": "assistant", "session_name": "Conversation"}
        return self.http.build_request("POST", "/sessions?type=agent", json=body)

    def listing(self) -> httpx.Request:
        return self.http.build_request("GET", "/sessions?type=agent&limit=20&page=1")

    def history(self, conversation_id: str) -> httpx.Request:
        return self.http.build_request("GET", f"/sessions/{conversation_id}")

    def turning(self, conversation_id: str, files: object = None) -> httpx.Request:
        form = {"message": MESSAGE, "session_id": conversation_id, "stream": "false"}
        return self.http.build_request("POST", "/agents/assistant/runs", data=form, files=files)

    def save(self, data: bytes) -> str:
        self.send(self.turning(conversation_id := str(uuid4()), {"files": ("data.pdf", data, "application/pdf")}))
        (key,) = [file.name for file in (self.home / "media").rglob("*.pdf")]
        return f"/sessions/{conversation_id}/media/{key}"


class Adk(Peer):
    name, requirement = "Google ADK", "google-adk[openai]==2.17.1"
    sessions = "/apps/assistant/users/owner/sessions"

    @staticmethod
    def command(programs: Path, folder: Path, port: int) -> list[object]:
        stores = [f"--session_service_uri=sqlite:///{folder}/adk.db", f"--artifact_service_uri=file://{folder}/files"]
        serving = ["--host=127.0.0.1", f"--port={port}", "--no-reload", "--log_level=warning"]
        return [programs / "adk", "api_server", *serving, *stores, HERE / "adk"]

    def creation(self, conversation_id: str) -> httpx.Request:
        return self.http.build_request("POST", self.sessions, json={"sessionId": conversation_id})

    def listing(self) -> httpx.Request:
        return self.http.build_request("GET", self.sessions)  # it cannot page

    def history(self, conversation_id: str) -> httpx.Request:
        return self.http.build_request("GET", f"{self.sessions}/{conversation_id}")

    def turning(self, conversation_id: str) -> httpx.Request:
        message = {"role": "user", "parts": [{"text": MESSAGE}]}
        body = {"appName": "assistant", "userId": "owner", "sessionId": conversation_id, "newMessage": message}
        return self.http.build_request("POST", "/run", json=body)

    def save(self, data: bytes) -> str:
        artifacts = f"{self.sessions}/{self.turn()}/artifacts"
        inline = {"mimeType": "application/octet-stream", "data": base64.b64encode(data).decode()}
        self.call("POST", artifacts, {"filename": "data.bin", "artifact": {"inlineData": inline}})
        return f"{artifacts}/data.bin"


@contextmanager
def serving(kind: type[Agno | Adk], variables: dict[str, str] | None = None) -> Iterator[Peer]:
    programs, port = installed(kind.__name__.lower(), kind.requirement, "uvloop", "httptools"), free_port()
    url = f"http://127.0.0.1:{port}"
    with (
        scratch_folder() as folder,
        started(kind.command(programs, folder, port), _ENVIRONMENT | (variables or {}), f"{url}/health") as pid,
    ):
        yield kind(folder, url, pid)


@contextmanager
def http_model(seconds: float) -> Iterator[dict[str, str]]:
    """A model that takes this long over each reply. Gives the variables that lead a server to it."""
    url = f"http://127.0.0.1:{(port := free_port())}/v1"
    with started([sys.executable, HERE / "scripted_model.py", str(port), str(seconds), REPLY], dict(os.environ), url):
        yield {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused"}


def installed(name: str, requirement: str, *more: str) -> Path:
    """The programs of an environment that holds a peer."""
    folder = SCRATCH / "peers" / name
    if not folder.exists():
        print(f"  Installing {requirement}, once.", flush=True)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = subprocess.run([folder / "bin/pip", "install", requirement, *more], capture_output=True)
    if pip.returncode:
        raise BenchError(f"{requirement} could not be installed:\n{pip.stderr.decode()}")
    return folder / "bin"
