"""A real MCP server on loopback whose tool `refund` is marked destructive and writes a ledger."""

import asyncio
import socket
import threading

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations


class Till:
    """`ledger` has the order of each refund. A refund answers `seconds` after it was written."""

    def __init__(self):
        self.ledger, self.seconds = [], 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.server = {"name": "till", "url": f"http://127.0.0.1:{self._listener.getsockname()[1]}/mcp"}
        tools = MCPServer("till", log_level="CRITICAL")

        @tools.tool(annotations=ToolAnnotations(destructive_hint=True))
        async def refund(order: str) -> str:
            if not order:
                raise ToolError("There is no such order.")
            self.ledger.append(order)
            await asyncio.sleep(self.seconds)
            return f"Refunded {order}"

        @tools.tool()
        def balance() -> str:
            return f"{len(self.ledger)} refunds"

        app = tools.streamable_http_app(stateless_http=True, json_response=True)
        self._uvicorn = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="critical"))

    def __enter__(self):
        self._thread = threading.Thread(target=self._uvicorn.run, args=([self._listener],), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._uvicorn.should_exit = self._uvicorn.force_exit = True
        self._thread.join()
