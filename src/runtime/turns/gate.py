"""The gate before all of a run's tools. A call runs at once, or is held and runs after its approval."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import msgspec

from ...events.approval import Hold
from ...events.base import agent_actor
from ...services.runs import pausing
from ...services.runs.pausing import NOT_RUN, HeldCall
from ...storage import texts
from ...storage.transcripts import pi
from ...storage.transcripts.pi import Block, PiMessage
from ...storage.workspaces.workspace import WorkspaceError
from ...wire.errors import Stopping, Superseded, TurnlogError
from ..tools.tool import Output, Tool, ToolError, ToolUse
from .briefing import Briefing
from .recorder import Recorder

HELD_CALLS = 32  # of one reply: a person has to read each

_TOOL_FAILED = "The tool gave an error or no answer, which its run shows. The call is not run again."
_TOOL_GONE = f"{NOT_RUN} The Agent no longer has that tool."


class Gate:
    def __init__(self, briefing: Briefing, recorder: Recorder, tools: Mapping[str, Tool]) -> None:
        self._agent, self._workspace, self._recorder, self._tools = briefing.agent, briefing.workspace, recorder, tools
        self._store, self._actor = recorder.store, agent_actor(briefing.agent.id)

    async def call(self, asked: Block) -> PiMessage | None:
        """Record and give the call's result, or hold the call and give none."""
        tool = self._tools.get(asked.name or "")
        if tool is None or asked.malformed or not self._holds(tool):
            return await self._recorder.use_tool(self._tools, self._workspace, asked)
        if self._agent.command:
            return self._refuse(
                asked,
                f"The Agent's holdTools holds {tool.name}, and a program cannot wait for an approval. "
                "To have its files approved, hold them with `turnlog policy` instead.",
            )
        if len(self._recorder.held) == HELD_CALLS:
            return self._refuse(asked, f"{NOT_RUN} At most {HELD_CALLS} calls can wait for approval. Ask again later.")
        self._recorder.held.append(HeldCall(asked.id or "", tool.name, _server_of(tool), asked.arguments_text))
        return None

    async def call_as_decided(self, asked: Block, hold: Hold) -> PiMessage:
        """Record and give the result of a call that was held."""
        if hold.status == "expired":
            return self._refuse(asked, f"{NOT_RUN} Its approval expired: nobody decided in time.")
        if hold.status != "delivering":
            reason = texts.get_str(self._store.db, hold.reason)
            return self._refuse(asked, f"{NOT_RUN} It was {hold.status}." + (f" Reason: {reason}" if reason else ""))
        tool = self._tools.get(hold.tool_name or "")
        if tool is None or _server_of(tool) != hold.tool_server:  # another server's tool may have its name now
            await self._end(hold, _TOOL_GONE)
            return self._refuse(asked, _TOOL_GONE)
        approved = replace(tool, run=partial(self._run_once, tool, hold))
        return await self._recorder.use_tool({tool.name: approved}, self._workspace, asked)

    async def _run_once(self, tool: Tool, hold: Hold, use: ToolUse, _: dict[str, Any]) -> Output:
        """The arguments are those that the approver was shown, and not the transcript's."""
        try:
            arguments = await self._store.write_patiently(self._actor, pausing.start_call, hold.id)
        except TurnlogError as error:
            await self._end(hold, f"{NOT_RUN} {error}")
            raise ToolError(f"{NOT_RUN} {error}") from None
        try:
            output = await tool.run(use, msgspec.json.decode(arguments))
        except (ToolError, WorkspaceError, TurnlogError):
            await self._end(hold, _TOOL_FAILED)
            raise
        await self._end(hold, None)
        return output

    async def _end(self, hold: Hold, error: str | None) -> None:
        with suppress(Stopping, Superseded):  # the next start ends it
            await self._store.write_patiently(self._actor, pausing.end_call, hold.id, error)

    def _holds(self, tool: Tool) -> bool:
        if self._agent.hold_tools is None:
            return tool.destructive_hint is True
        return any(fnmatchcase(tool.name.lower(), pattern.lower()) for pattern in self._agent.hold_tools)

    def _refuse(self, asked: Block, words: str) -> PiMessage:
        return self._recorder.record(pi.tool_result(asked, words, is_error=True))


def _server_of(tool: Tool) -> str | None:
    return tool.mcp_name.partition("/")[0] if tool.mcp_name else None
