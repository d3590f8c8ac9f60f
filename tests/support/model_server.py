"""A model provider on loopback that answers from a script and keeps what it was sent."""

import json
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.daemon import eventually
from tests.support.model_streams import STREAMS

API_KEY = "sk-scripted-0123456789"


@dataclass
class Reply:
    """`calls` are (name, arguments) pairs. With `hold`, the reply waits after its text until `release()`.

    `cut` ends the stream after the "text", or after the arguments of the first "call". With an error `status`,
    `text` is the error's message. `finish="length"` reports that the output limit was reached.
    `edit` may change each event of the stream before it is sent.
    """

    text: str = ""
    calls: list = field(default_factory=list)
    hold: bool = False
    thinking: str = ""
    cut: str | None = None
    status: int = 200
    finish: str | None = None
    edit: Callable = lambda event: None
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Ollama's list of the models that it has loaded."""
        self.send_json({"models": self.server.loaded} if self.server.window else None)

    def send_json(self, body):
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        if self.path == "/api/generate":
            name = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
            self.server.loaded = [{"name": f"{name}:latest", "context_length": self.server.window}]
            self.send_json({"done": True})
            return
        self.server.keys.append(self.headers["x-api-key"] or self.headers["Authorization"].removeprefix("Bearer "))
        reply = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/event-stream" if reply.status == 200 else "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        if reply.status != 200:
            self.wfile.write(json.dumps({"type": "error", "error": {"type": "error", "message": reply.text}}).encode())
            return
        for event in STREAMS[self.path.partition("?")[0]](reply):
            if event == reply.cut:
                return
            if event == "text" and reply.hold:
                reply.released.wait(120)
            if isinstance(event, dict):
                reply.edit(event)
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if self.path.endswith("/completions"):
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """Once its script has run out, it answers "ok". A request for which `refusal` has words gets HTTP 400."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.keys, self.loaded = [], [], []
        self.window = None
        self.refusal = lambda request: None
        self._script = deque()
        self._all = []
        url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": API_KEY,
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": API_KEY,
            "OLLAMA_BASE_URL": f"{url}/v1",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for reply in self._all:
            reply.release()
        self.shutdown()
        self.server_close()

    def say(self, text="", **how):
        """Add a reply to the script, and return it."""
        reply = Reply(text, **how)
        self._script.append(reply)
        self._all.append(reply)
        return reply

    def call(self, name, /, **arguments):
        return self.say(calls=[(name, arguments)])

    def fail(self, status, message="It went wrong"):
        """Answer the next request with an error, and the SDK's two retries too."""
        for _ in range(3 if status == 429 or status >= 500 else 1):
            self.say(message, status=status)

    def answer(self, request):
        if words := self.refusal(request):
            reply = Reply(words, status=400)
        else:
            reply = self._script.popleft() if self._script else Reply("ok")
        self.requests.append(request)
        return reply

    async def received(self, count):
        await eventually(lambda: len(self.requests) >= count)

    def handle_error(self, *_):
        """A daemon that cancels a run hangs up in mid-reply."""
