"""All the tools of one run, and those of them that its model is shown."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from ...storage.home import Home
from ...wire.agents import Agent, McpServer
from ...wire.runs import OWN_TOOLS, Scope
from ..extras import missing_extra_message
from ..failure import RunFailed
from ..loading import import_in_thread
from ..programs.launcher import Launcher
from .images import Images
from .tool import Output, Tool, ToolUse, tool

OFFERED_TOOLS = 128  # OpenAI refuses more
FOUND_TOOLS = 20  # the places among those that are kept for what `find_tools` finds


class Search(Struct):
    words: str = ""


class Toolbox:
    """Each of `tools` is called by its own name. `offered` is what a request lists, and `find_tools` changes it."""

    def __init__(self, tools: Sequence[Tool], images: Images) -> None:
        self.offered, self.images = list(tools), images
        if len(tools) > OFFERED_TOOLS:
            shown = OFFERED_TOOLS - FOUND_TOOLS - 1
            self.offered[shown:] = [_finder(tools[shown:], self.offered)]
        self.tools = {one.name: one for one in (*tools, *self.offered)}


@asynccontextmanager
async def open_toolbox(
    own: Sequence[Tool], agent: Agent, scope: Scope | None, home: Home, folder: Path
) -> AsyncIterator[Toolbox]:
    """turnlog's `own` tools, and those of the MCP servers that the scope needs, which run until this is left."""
    images = Images()
    if not (servers := _servers(agent, scope)):
        yield Toolbox(own, images)
        return
    try:
        await import_in_thread("mcp")
    except ImportError:
        raise RunFailed(missing_extra_message("mcp")) from None
    from .mcp.offering import mcp_tools

    taken = {*OWN_TOOLS, "find_tools", *(one.name for one in own)}
    async with mcp_tools(servers, scope, Launcher(home, agent.confined), folder, taken, images) as theirs:
        yield Toolbox([*own, *theirs], images)


def _servers(agent: Agent, scope: Scope | None) -> list[McpServer]:
    if scope and (gone := scope.mcp_tools.keys() - {server.name for server in agent.mcp_servers}):
        raise RunFailed(
            f"{agent.name} no longer has the MCP server {min(gone)}. Add it, or change the schedule's tools."
        )
    return [server for server in agent.mcp_servers if scope is None or server.name in scope.mcp_tools]


def _finder(rest: Sequence[Tool], offered: list[Tool]) -> Tool:
    @tool(Search)
    async def find_tools(_: ToolUse, search: Search) -> Output:
        """Find them by name or by words of their description, and then call them. Give no words to list their names."""
        if not (found := _best_matches(rest, search.words)):
            return Output(f"Search for one of these to use it: {', '.join(one.name for one in rest)}")
        places = OFFERED_TOOLS - FOUND_TOOLS
        offered[places:] = [*found, *(one for one in offered[places:] if one not in found)][:FOUND_TOOLS]
        return Output(f"You can now call: {', '.join(one.name for one in found)}")

    servers = ", ".join(dict.fromkeys(one.mcp_name.partition("/")[0] for one in rest if one.mcp_name))
    return replace(find_tools, description=f"You have {len(rest)} more tools, of {servers}. {find_tools.description}")


def _best_matches(tools: Sequence[Tool], search: str) -> list[Tool]:
    words = set(re.findall(r"[\w-]+", search.casefold())[:FOUND_TOOLS])

    def score(one: Tool) -> tuple[bool, int]:
        text = f"{one.name} {one.mcp_name} {one.description}".casefold()
        return one.name.casefold() in words, sum(word in text for word in words)

    return [one for one in sorted(tools, key=score, reverse=True)[:FOUND_TOOLS] if any(score(one))]
