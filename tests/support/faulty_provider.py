"""A provider on loopback whose script is raw responses: errors with headers, broken streams and floods."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_server import Reply
from tests.support.model_streams import STREAMS


def sse(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def stream(path, reply, until=None):
    """The bytes of a reply, up to the mark `until`."""
    for event in STREAMS[path](reply):
        if event == until:
            return
        if isinstance(event, dict):
            yield sse(event)


def overload_event(path):
    if path.endswith("/messages"):
        return {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    error = {"code": "server_is_overloaded", "message": "Please come back later"}
    return {"type": "error", "sequence_number": 0, **error} if path.endswith("/responses") else {"error": error}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if not self.server.script:
            self.server.say("ok")
        status, headers, body = self.server.script.popleft()
        self.send_response(status)
        kind = "text/event-stream" if status == 200 else "application/json"
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for data in body(self.path.partition("?")[0]):
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class FaultyProvider(ThreadingHTTPServer):
    """Once its script has run out, it answers "ok"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], deque()
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def send(self, body, status=200, headers=None):
        """`body` takes the request's path, and yields bytes."""
        self.script.append((status, headers or {}, body))

    def say(self, text="", **how):
        self.send(lambda path: stream(path, Reply(text, **how)))

    def refuse(self, status, message="Not now", retry_after=None, kind="error"):
        body = json.dumps({"type": "error", "error": {"type": kind, "message": message}}).encode()
        self.send(lambda _: [body], status, retry_after and {"Retry-After": retry_after})

    def overload_after(self, text):
        self.send(lambda path: [*stream(path, Reply(text), "text"), sse(overload_event(path))])

    def handle_error(self, *_):
        """The daemon hangs up on a flood."""
