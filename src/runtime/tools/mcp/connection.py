"""One server's life in a run: start it, list its tools, call them, and stop it."""

import asyncio
import logging
import os
import re
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, types

from ....wire.agents import MCP_URL, McpServer
from ...failure import RunFailed
from ...programs.environment import child_environment
from ...programs.keys import Keys, program_name
from ...programs.launcher import Launcher
from ...programs.sandboxes import remedy
from ...text import SHORTEST_SECRET, cut_middle, without_secrets
from ..tool import ToolError
from . import http
from .allowance import Allowance
from .stdio import STOP_SECONDS, Program

START_SECONDS = 60
LISTED_TOOLS = 2000
LISTED_PAGES = 200
REASON_BYTES = 2000

# The SDK's log quotes addresses, keys and all. What goes wrong reaches the run's reason without them.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class Connection:
    """It has a task of its own, so that the SDK's task groups neither cancel the run nor wrap its errors."""

    def __init__(self, server: McpServer, launcher: Launcher, folder: Path) -> None:
        self.server, self._launcher, self._folder = server, launcher, folder
        self._keys = Keys(server.env)
        self._allowance = Allowance(self._give_up)
        self._program: Program | None = None
        self._listed: list[types.Tool] = []
        self._failure: str | None = None
        self._refusal: str | None = None
        self._ready = asyncio.Event()
        # Unlike Task.cancel, a scope lets the SDK finish its shutdown.
        self._life, self._call = anyio.CancelScope(), anyio.CancelScope()
        self._task = asyncio.create_task(self._stay_connected())

    async def listing(self) -> list[types.Tool]:
        try:
            async with asyncio.timeout(START_SECONDS):
                await self._ready.wait()
        except TimeoutError:
            self._give_up(f"no answer in {START_SECONDS} s")
        if self._failure is None:
            return self._listed
        reason = f"The MCP server {self.server.name} could not start ({self._refusal or self._failure}). "
        reason += f"Check its {'command' if self.server.command else 'url'} and env in the Agent's mcpServers."
        if said := self._program and self._program.last_words:
            reason += f" It said: {self.safe_error(said)}{remedy(said)}"
        raise RunFailed(reason)

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """One at a time, as a run makes its calls."""
        cause = None
        if self._failure is None:
            self._allowance.renew()
            try:
                with anyio.CancelScope() as self._call:
                    return await self._client.call_tool(tool, arguments)
            except Exception as error:
                cause = self.safe_error(_cause(error))
        raise ToolError(f"The MCP server {self.server.name} failed: {self._failure or cause}")

    async def close(self) -> None:
        self._life.cancel()
        try:
            await asyncio.wait([self._task], timeout=2 * STOP_SECONDS)
        finally:
            self._task.cancel()

    def safe_error(self, text: str) -> str:
        return cut_middle(self._keys.hide_in_error(text), REASON_BYTES)

    def safe_output(self, text: str) -> str:
        """Replace the server's secrets. Its other variables, such as a folder, have to stay readable."""
        for name in self.server.env:
            value = os.environ.get(name, "").strip()
            secret = self.server.url or without_secrets(value) != value
            if len(value) >= SHORTEST_SECRET and secret:
                text = text.replace(value, f"[{name}]")
        return self._keys.hide_in_output(text)

    def _give_up(self, reason: str) -> None:
        self._failure = self._failure or reason
        self._call.cancel()
        self._life.cancel()
        self._ready.set()

    async def _stay_connected(self) -> None:
        try:
            with self._life:
                async with Client(self._transport()) as self._client:
                    self._listed = await _all_tools(self._client)
                    self._ready.set()
                    await asyncio.Event().wait()
        except RunFailed as error:
            self._give_up(str(error))
        except Exception as error:
            self._give_up(self.safe_error(_cause(error)))

    def _transport(self) -> AbstractAsyncContextManager[Any]:
        if self.server.command:
            argv, environment = self._keys.fill_command(self.server.command, {}), child_environment(self.server.env)
            try:
                command = self._launcher.command(argv, self._folder, environment)
            except FileNotFoundError as error:
                raise RunFailed(f"{program_name(self.server.command)}: {error.strerror}") from None
            self._program = Program(self._allowance)
            return self._program.running(command, self._folder, environment)
        url = self._keys.fill_url(self.server.url or "")
        if not re.match(MCP_URL, url):
            raise RunFailed("with its variables filled in, its url is no http:// or https:// address")
        return http.reached(url, self.server.env, self._allowance, self._note_refusal)

    def _note_refusal(self, status: int) -> None:
        self._refusal = f"it refused access with HTTP {status}"


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursors: list[str | None] = [None]
    for _ in range(LISTED_PAGES):
        page = await client.list_tools(cursor=cursors[-1])
        tools |= {tool.name: tool for tool in page.tools}
        if len(tools) > LISTED_TOOLS:
            raise ValueError(f"it lists more than {LISTED_TOOLS:,} tools")
        if not page.next_cursor:
            return list(tools.values())
        if page.next_cursor in cursors:
            raise ValueError("its list of tools never ends, because it repeats a nextCursor")
        cursors.append(page.next_cursor)
    raise ValueError(f"its list of tools has more than {LISTED_PAGES} pages")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
