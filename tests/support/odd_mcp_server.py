"""An MCP server without the SDK, which can misbehave. Its argument is the way in which it does."""

import itertools
import json
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NOTICE = b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"x"}}'
FLOODS = {"line": b"x" * 65536, "noise": b"working\n" * 1000, "notices": b"%s\n" % NOTICE * 100, "stderr": b"x" * 65536}
EITHER = {
    "type": "object",
    "anyOf": [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "email")],
}


def command(way):
    return [sys.executable, "-S", __file__, way]


def listing(way, cursor):
    if way in ("cursor", "pages"):
        return {"tools": [], "nextCursor": "again" if way == "cursor" else str(int(cursor or 0) + 1)}
    if way == "many":
        names, more = (range(150, 300), {}) if cursor else (range(150), {"nextCursor": "2"})
        return {"tools": [{"name": f"tool{n}", "inputSchema": {"type": "object"}} for n in names], **more}
    plain = [{"name": name, "inputSchema": {"type": "object"}} for name in FLOODS]
    return {"tools": [{"name": "look.up", "inputSchema": EITHER, "annotations": {"destructiveHint": True}}, *plain]}


def answer(way, request):
    """The reply, or else the name of a flood."""
    reply, given = {"jsonrpc": "2.0", "id": request["id"]}, request.get("params", {})
    if request["method"] == "initialize":
        about = {"name": "odd", "version": "1"}
        result = {"protocolVersion": given["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    elif request["method"] == "tools/list":
        result = way if way in FLOODS else listing(way, given.get("cursor"))
    elif request["method"] == "tools/call":
        said = [{"type": "text", "text": f"{given['name']} ran"}]
        result = (
            given["name"] if given["name"] in FLOODS else {"content": said, "structuredContent": given["arguments"]}
        )
    else:
        return json.dumps({**reply, "error": {"code": -32601, "message": "No such method"}}).encode()
    return result if isinstance(result, str) else json.dumps({**reply, "result": result}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = answer(self.path[1:], request) if "id" in request else b""
        self.send_response(200 if reply else 202)
        self.send_header("content-type", "text/event-stream" if reply in ("noise", "notices") else "application/json")
        self.end_headers()
        flood = b"data: %s\n\n" % NOTICE * 100 if reply == "notices" else FLOODS.get(reply)
        with suppress(OSError):
            self.wfile.writelines(itertools.repeat(flood) if flood else [reply])

    def log_message(self, *_):
        pass


@contextmanager
def url(way):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{way}"
        finally:
            server.shutdown()


if __name__ == "__main__":
    Path(f"started-{sys.argv[1]}").touch()
    print("A banner, which is no message", flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(sys.argv[1], request)
            out = (sys.stderr if reply == "stderr" else sys.stdout).buffer
            out.writelines(itertools.repeat(FLOODS[reply]) if reply in FLOODS else [reply, b"\n"])
            out.flush()
