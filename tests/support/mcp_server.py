"""A real MCP server: on stdio, or with the argument `http` on a loopback port, which it prints."""

import asyncio
import base64
import os
import socket
import subprocess
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

server = MCPServer("shop")


@server.tool(name="stock.count")
def stock(product: str) -> str:
    """How many are in stock."""
    return f"7 × {product}"


@server.tool()
def read_file(path: str) -> str:
    return f"the server's own {path}"


@server.tool()
def variables(names: list[str]) -> str:
    return " ".join(os.environ.get(name, "unset") for name in names)


@server.tool()
def picture() -> Image:
    return Image(data=base64.b64decode(PIXEL), format="png")


@server.tool()
def refuse() -> str:
    raise ToolError("The shop is closed.")


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
async def hang() -> str:
    Path("hanging").touch()
    await asyncio.sleep(120)
    return "done"


def serve_http():
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and (b"authorization", b"Bearer open-sesame") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([listener])


if __name__ == "__main__":
    if sys.argv[1:] == ["http"]:
        serve_http()
    else:
        child = subprocess.Popen(["sleep", "120"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        Path("pids").write_text(f"{os.getpid()} {child.pid}")
        server.run()
