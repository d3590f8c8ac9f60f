"""Which of the servers' tools a run gets, and under which names."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

from mcp import types

from ....wire.agents import McpServer
from ....wire.limits import KIB
from ....wire.runs import Scope
from ...failure import RunFailed
from ...programs.launcher import Launcher
from ...text import cut_end
from ..call_ids import provider_safe
from ..images import Images
from ..tool import Output, Tool, ToolError, ToolUse
from .connection import REASON_BYTES, Connection
from .results import contents
from .schemas import as_one_object

DESCRIPTION_BYTES = 16 * KIB


@asynccontextmanager
async def mcp_tools(
    servers: Sequence[McpServer], scope: Scope | None, launcher: Launcher, folder: Path, taken: set[str], images: Images
) -> AsyncIterator[list[Tool]]:
    """Connect to the servers, and give their tools under names that are not in `taken`."""
    connections = [Connection(server, launcher, folder) for server in servers]
    try:
        tools, names = [], set(taken)
        for connection in connections:
            server, listing = connection.server.name, await connection.listing()
            for listed in _chosen(server, listing, scope.mcp_tools[server]) if scope else listing:
                name = _free_name(server, listed.name, names)
                names.add(name)
                tools.append(_tool(connection, name, listed, images))
        yield tools
    finally:
        await asyncio.gather(*(connection.close() for connection in connections))


def _chosen(server: str, listing: list[types.Tool], wanted: list[str]) -> list[types.Tool]:
    """A tool is also known by the name that its calls have in a conversation."""
    known: dict[str, types.Tool] = {}
    for prefix in (f"{server}_", ""):
        known |= {provider_safe(prefix + tool.name): tool for tool in listing}
    known |= {tool.name: tool for tool in listing}
    if missing := [name for name in wanted if name not in known]:
        present = cut_end(", ".join(tool.name for tool in listing) or "none", REASON_BYTES)
        raise RunFailed(
            f"The MCP server {server} has no tool {missing[0]!r}. Change the schedule. The server has: {present}"
        )
    return list({known[name].name: known[name] for name in wanted}.values())


def _free_name(server: str, tool: str, taken: set[str]) -> str:
    prefixed = provider_safe(f"{server}_{tool}")
    numbered = (f"{prefixed[:58]}_{number}" for number in count(2))
    return next(name for name in chain((provider_safe(tool), prefixed), numbered) if name not in taken)


def _tool(connection: Connection, name: str, listed: types.Tool, images: Images) -> Tool:
    async def run(call: ToolUse, arguments: dict[str, Any]) -> Output:
        result = await connection.call(listed.name, arguments)
        text, pictures = await asyncio.to_thread(contents, result)
        if result.is_error:
            raise ToolError(connection.safe_error(text or f"{name} failed and gave no reason."))
        mentions = [await images.attach(call, name, picture) for picture in pictures]
        # The paths come first, because a long result is cut at its end.
        return Output("\n".join(filter(None, (*mentions, connection.safe_output(text)))))

    schema, rule = as_one_object(listed.input_schema)
    return Tool(
        name,
        cut_end("\n\n".join(filter(None, (listed.description, rule))), DESCRIPTION_BYTES),
        schema,
        run,
        mcp_name=f"{connection.server.name}/{listed.name}",
        destructive_hint=listed.annotations.destructive_hint if listed.annotations else None,
    )
