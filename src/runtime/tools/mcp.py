"""The tools of an Agent's MCP servers, connected for the length of one run."""

import asyncio
import logging
import os
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ...wire.agents import MCP_URL, McpServer
from ..extras import import_in_thread, missing_extra_message
from ..failure import RunFailed
from ..programs.environment import child_environment
from ..programs.keys import Keys, program_name
from ..programs.launcher import Launcher
from ..programs.sandboxes import remedy
from ..text import SHORTEST_SECRET, cut_middle, without_secrets
from .call_ids import provider_safe
from .tool import Output, Tool, ToolError, ToolUse

if TYPE_CHECKING:
    from mcp import Client, types

START_SECONDS = 60
STOP_SECONDS = 1
REASON_BYTES = 2000
STDERR_BYTES = 64 * 1024

# The SDK does not tell a server's process id, and leaves its children running if it exits by itself.
_TELL_PID = 'echo $$ >&2; exec "$@"'

# The SDK's log quotes addresses, keys and all. What goes wrong reaches the run's reason without them.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


@asynccontextmanager
async def mcp_tools(
    servers: Sequence[McpServer], launcher: Launcher, workspace_root: Path, taken: set[str]
) -> AsyncIterator[list[Tool]]:
    """Connect to the servers, and give their tools under names that are not in `taken`."""
    try:
        await import_in_thread("mcp")
    except ImportError:
        raise RunFailed(missing_extra_message("mcp")) from None
    connections = [_Connection(server, launcher, workspace_root) for server in servers]
    try:
        tools, names = [], set(taken)
        for connection in connections:
            for listed in await connection.listing():
                name = _free_name(connection.server.name, listed.name, names)
                names.add(name)
                tools.append(connection.tool(name, listed))
        yield tools
    finally:
        await asyncio.gather(*(connection.close() for connection in connections))


def _free_name(server: str, tool: str, taken: set[str]) -> str:
    prefixed = provider_safe(f"{server}_{tool}")
    numbered = (f"{prefixed[:58]}_{number}" for number in count(2))
    return next(name for name in chain((provider_safe(tool), prefixed), numbered) if name not in taken)


class _Connection:
    """One server, in a task of its own, so that the SDK's task groups neither cancel the run nor wrap its errors."""

    def __init__(self, server: McpServer, launcher: Launcher, folder: Path) -> None:
        import anyio

        self.server, self._launcher, self._folder = server, launcher, folder
        self._keys = Keys(server.env)
        self._stderr = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self._listed: list[types.Tool] = []
        self._failure: str | None = None
        self._ready = asyncio.Event()
        self._scope = anyio.CancelScope()  # unlike Task.cancel, this lets the SDK finish its shutdown
        self._task = asyncio.create_task(self._stay_connected())

    async def listing(self) -> "list[types.Tool]":
        try:
            await asyncio.wait_for(self._ready.wait(), START_SECONDS)
        except TimeoutError:
            self._failure = f"no answer in {START_SECONDS} s"
        if self._failure is None:
            return self._listed
        reason = f"The MCP server {self.server.name} could not start ({self._failure}). "
        reason += f"Check its {'command' if self.server.command else 'url'} and env in the Agent's mcpServers."
        if said := self._stderr_tail():
            reason += f" It said: {self._safe_error(said)}{remedy(said)}"
        raise RunFailed(reason)

    def tool(self, name: str, listed: "types.Tool") -> Tool:
        async def run(_: ToolUse, arguments: dict[str, Any]) -> Output:
            try:
                result = await self._client.call_tool(listed.name, arguments)
            except Exception as error:
                raise ToolError(
                    f"The MCP server {self.server.name} failed: {self._safe_error(_cause(error))}"
                ) from None
            if result.is_error:
                raise ToolError(self._safe_error(_text_of(result) or f"{name} failed and gave no reason."))
            return Output(self._hide_secrets(_text_of(result)))

        return Tool(name, listed.description or "", {"properties": {}, **listed.input_schema}, run)

    async def close(self) -> None:
        self._scope.cancel()
        try:
            await asyncio.wait([self._task], timeout=STOP_SECONDS)
        finally:
            with suppress(ValueError, OSError):
                os.killpg(int(os.pread(self._stderr.fileno(), 32, 0).partition(b"\n")[0]), signal.SIGKILL)
            self._stderr.close()
        await asyncio.wait([self._task], timeout=STOP_SECONDS)
        self._task.cancel()

    async def _stay_connected(self) -> None:
        try:
            with self._scope:
                async with AsyncExitStack() as stack:
                    self._client = await stack.enter_async_context(await self._new_client(stack))
                    page = await self._client.list_tools()
                    self._listed += page.tools
                    while page.next_cursor:
                        page = await self._client.list_tools(cursor=page.next_cursor)
                        self._listed += page.tools
                    self._ready.set()
                    await asyncio.Event().wait()
        except RunFailed as error:
            self._failure = str(error)
        except Exception as error:
            self._failure = self._failure or self._safe_error(_cause(error))
        finally:
            self._ready.set()

    async def _new_client(self, stack: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        environment = child_environment(self.server.env)
        if self.server.command:
            argv = self._keys.fill_command(self.server.command, {})
            try:
                arguments = ["-c", _TELL_PID, "sh", *self._launcher.command(argv, self._folder, environment)]
            except FileNotFoundError as error:
                raise RunFailed(f"{program_name(self.server.command)}: {error.strerror}") from None
            program = StdioServerParameters(command="/bin/sh", args=arguments, env=environment, cwd=self._folder)
            return Client(stdio_client(program, self._stderr))

        url = self._keys.fill_url(self.server.url or "")
        if not re.match(MCP_URL, url):
            raise RunFailed("with its variables filled in, its url is no http:// or https:// address")

        async def note_refusal(response: httpx2.Response) -> None:
            if response.status_code in (401, 403) and not self._ready.is_set() and response.request.method == "POST":
                self._failure = f"it refused access with HTTP {response.status_code}"

        http = httpx2.AsyncClient(
            headers=_authorization(self.server.env, environment),
            timeout=None,  # the run's own limit applies
            event_hooks={"response": [note_refusal]},
        )
        await stack.enter_async_context(http)
        return Client(streamable_http_client(url, http_client=http, keep_open_on_network_error=True))

    def _stderr_tail(self) -> str:
        file = self._stderr.fileno()
        end = os.pread(file, STDERR_BYTES, max(0, os.fstat(file).st_size - STDERR_BYTES))
        # The first line is the process id, or else is cut.
        return "\n".join(end.decode(errors="replace").splitlines()[1:][-5:]).strip()

    def _safe_error(self, text: str) -> str:
        return cut_middle(self._keys.hide_in_error(text), REASON_BYTES)

    def _hide_secrets(self, text: str) -> str:
        """Replace the server's secrets in a result. Its other variables, such as a folder, have to stay readable."""
        for name in self.server.env:
            value = os.environ.get(name, "").strip()
            secret = self.server.url or without_secrets(value) != value
            if len(value) >= SHORTEST_SECRET and secret:
                text = text.replace(value, f"[{name}]")
        return self._keys.hide_in_output(text)


def _authorization(names: Sequence[str], environment: dict[str, str]) -> dict[str, str]:
    if not names:
        return {}
    token = environment.get(names[0], "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ValueError(f"{names[0]} holds no usable token in the daemon's environment")
    return {"Authorization": f"Bearer {token}"}


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _text_of(result: "types.CallToolResult") -> str:
    if not result.content and result.structured_content is not None:
        return msgspec.json.encode(result.structured_content).decode()
    return "\n".join(map(_block_text, result.content))


def _block_text(block: "types.ContentBlock") -> str:
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    holder = block.resource if block.type == "resource" else block
    return getattr(holder, "text", f"[Left out: {block.type} content. Only text is passed on.]")
