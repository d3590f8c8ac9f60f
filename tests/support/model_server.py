"""A model provider on loopback that answers from a script and keeps what it was sent."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.daemon import eventually

API_KEY = "sk-scripted-0123456789"


@dataclass
class Reply:
    """`calls` are (name, arguments) pairs. With `hold`, the reply waits after its text until `release()`."""

    text: str = ""
    calls: list = field(default_factory=list)
    hold: bool = False
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()


def chat_completion_events(reply):
    def chunk(delta, finish=None, **extra):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice], **extra}

    yield chunk({"role": "assistant", "content": reply.text})
    if reply.hold:
        reply.released.wait(120)
    for index, (name, arguments) in enumerate(reply.calls):
        function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        yield chunk({"tool_calls": [{"index": index, "id": f"call_{index}", "type": "function", "function": function}]})
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    yield chunk({}, "tool_calls" if reply.calls else "stop", usage=usage)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        reply = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in chat_completion_events(reply):
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """Once its script has run out, it answers "ok"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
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

    def answer(self, request):
        reply = self._script.popleft() if self._script else Reply("ok")
        self.requests.append(request)
        return reply

    async def received(self, count):
        await eventually(lambda: len(self.requests) >= count)

    def handle_error(self, *_):
        """A daemon that cancels a run hangs up in mid-reply."""
