"""Real daemons for tests, and a thin HTTP client that shows the wire as it is."""

import asyncio
import base64
import inspect
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from uuid import uuid4

import httpx

from turnlog.app import serving

A = "/api/agents/assistant"
NOTHING_SELECTED = {"conversationId": None, "revision": 0}
SETTINGS_PREFIXES = ("TURNLOG_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "AWS_")  # a developer's own must not reach a test
TURNLOG = [sys.executable, "-m", "turnlog"]


class Clock:
    """The wall clock in milliseconds, until a test sets `now`."""

    now = None

    def __call__(self):
        return time.time_ns() // 1_000_000 if self.now is None else self.now

    def advance(self, seconds):
        self.now = self() + int(seconds * 1000)


class Api(httpx.AsyncClient):
    """`service` is the running service, if the daemon is in this process."""

    def __init__(self, home, url, token=None, service=None):
        token = token or (home / "owner.token").read_text().strip()
        limits = httpx.Limits(max_connections=None, keepalive_expiry=2)
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=url, headers=headers, timeout=60, limits=limits, trust_env=False, verify=False)
        self.home, self.url, self.service = home, url, service
        self.workspace = home / "teams" / "home"

    async def ok(self, method, path, body=None, **params):
        response = await self.request(method, path, json=body, params=params or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    async def read(self, path, **params):
        return await self.ok("GET", path, **params)

    async def refused(self, method, path, body=None, **params):
        """The status and code of a refusal."""
        return refusal(await self.request(method, path, json=body, params=params or None))

    async def selection(self, agent=A):
        return (await self.read(f"{agent}/conversations"))["selection"]

    async def creation(self, agent=A, **fields):
        return {"requestId": str(uuid4()), "expectedSelection": await self.selection(agent), **fields}

    async def new(self, agent=A, **fields):
        """Create and select a conversation, and return its id."""
        created = await self.ok("POST", f"{agent}/conversations", await self.creation(agent, **fields))
        return created["conversation"]["id"]

    async def message(self, text, agent=A, **fields):
        return {"message": text, "expectedSelection": await self.selection(agent), **fields}

    async def chat(self, text, agent=A, **fields):
        """The frames of a chat with the selected conversation."""
        return frames_of(await self.post(f"{agent}/chat", json=await self.message(text, agent, **fields)))

    async def run(self, text, agent=A, **fields):
        return await self.ok("POST", f"{agent}/runs", {"message": text, **fields})

    async def ended(self, run_id):
        """Wait for a run's exit."""
        return frames_of(await self.get(f"/api/runs/{run_id}/stream"))[-1]["exit"]

    async def messages(self, conversation_id, agent=A):
        return (await self.read(f"{agent}/conversations/{conversation_id}"))["messages"]

    async def asked(self, conversation_id, agent=A):
        """What the user said in a conversation."""
        return [m["content"] for m in await self.messages(conversation_id, agent) if m["role"] == "user"]

    async def add_agent(self, name, **fields):
        """Create an Agent, and return its path."""
        created = await self.ok("POST", "/api/agents", {"name": name, "teamId": "home", **fields})
        return f"/api/agents/{created['agent']['id']}"

    async def deliver(self, name, data, agent=A):
        """Have an Agent of Team `home` that has no model deliver a file, and return the result's id."""
        (self.workspace / name).write_bytes(data)
        (result_id,) = (await self.run(f"/deliver {name}", agent))["resultIds"]
        return result_id

    async def set_posture(self, source, target, posture, team="home", **fields):
        """Set one edge between Agents, by name, or `user`. A posture of None removes it."""
        ends = {}
        for end, name in (("source", source), ("target", target)):
            agent = None if name == "user" else (await self.read(f"/api/agents/{name}"))["agent"]["id"]
            ends |= {f"{end}Kind": "agent" if agent else "user", f"{end}Id": agent}
        policy = await self.read(f"/api/teams/{team}/policy")
        edges = [edge for edge in policy["edges"] if edge | ends != edge] + [ends | {"posture": posture}] * bool(
            posture
        )
        body = {"expectedRevision": policy["revision"], "edges": edges, **fields}
        return await self.ok("PUT", f"/api/teams/{team}/policy", body)

    async def pending(self):
        return (await self.read("/api/approvals", status="pending"))["approvals"]

    async def events(self, **filters):
        found, after = [], 0
        while (page := await self.read("/api/events", after=after, limit=1000, **filters))["events"]:
            found, after = found + page["events"], page["next"]
        return found

    def transcript_file(self, conversation_id):
        (path,) = self.home.glob(f"agents/*/sessions/{conversation_id}.jsonl")
        return path


def refusal(response):
    assert response.status_code >= 400, response.text
    assert response.json()["error"]
    return response.status_code, response.json()["code"]


def frames_of(response):
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.text.splitlines() if line]


def events_in(frames, kind):
    return [frame["event"] for frame in frames if frame["kind"] == "event" and frame["event"]["type"] == kind]


def attachment(name, data, mime_type="application/octet-stream"):
    return {"name": name, "mimeType": mime_type, "data": base64.b64encode(data).decode()}


async def eventually(check, seconds=120):
    """Wait until `check`, which may be async, gives something true, and return that.

    The wait is long because it may include importing aiogram, which takes 30 s and more on a busy machine.
    """
    async with asyncio.timeout(seconds):
        while True:
            value = check()
            if value := (await value if inspect.isawaitable(value) else value):
                return value
            await asyncio.sleep(0.02)


@asynccontextmanager
async def in_process(home, clock=None):
    async with serving(home, clock=clock or Clock()) as daemon, Api(home, daemon.url, service=daemon.service) as api:
        yield api


class DaemonProcess:
    def __init__(self, home):
        self.home = home
        self.log = home.with_name(f"{home.name}.log")
        self.popen = None

    def start(self, *arguments, **popen):
        with self.log.open("ab") as log:
            command = [*TURNLOG, "serve", "--port", "0", *arguments]
            environment = {**os.environ, "TURNLOG_HOME": str(self.home)}
            self.popen = subprocess.Popen(command, stdout=log, stderr=log, env=environment, **popen)
        deadline = time.monotonic() + 60
        while (address := self._address()).get("pid") != self.popen.pid:
            assert self.popen.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)
        self.url = address["url"]
        return self

    def api(self):
        return Api(self.home, self.url)

    def stop(self):
        """SIGTERM, and the exit code."""
        self.popen.send_signal(signal.SIGTERM)
        return self.popen.wait(30)

    def kill(self):
        if self.popen:
            self.popen.kill()
            self.popen.wait()

    def _address(self):
        try:
            return json.loads((self.home / "daemon.json").read_text())
        except FileNotFoundError:
            return {}
