"""What a tool is, and how a call to one is checked."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import msgspec

from ...events.run import RunState
from ...services.runs import workspaces
from ...services.store import Store
from ...storage.transcripts import pi
from ...storage.workspaces.workspace import Workspace, WorkspaceError
from ...wire.errors import TurnlogError
from ...wire.json_shape import TOO_DEEP
from ...wire.limits import TOOL_RESULT_BYTES, size_text
from ..text import cut_end, well_formed

A = TypeVar("A", bound=msgspec.Struct)


class ToolError(Exception):
    """A call failed. The model is told, and the run goes on."""


@dataclass(frozen=True)
class ToolUse:
    """What one call may reach."""

    id: str
    store: Store
    run: RunState
    workspace: Workspace


@dataclass(frozen=True)
class Output:
    text: str
    result_id: str | None = None


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[ToolUse, dict[str, Any]], Awaitable[Output]]
    mcp_name: str | None = None  # SERVER/TOOL, as the server spells it; `name` is what providers accept
    destructive_hint: bool | None = None  # the server's own word, if it gave one


def tool(arguments: type[A]) -> Callable[[Callable[[ToolUse, A], Awaitable[Output]]], Tool]:
    """Make a tool of a function. The model sees its name, its docstring and the schema of `arguments`."""

    def declare(function: Callable[[ToolUse, A], Awaitable[Output]]) -> Tool:
        async def run(call: ToolUse, given: dict[str, Any]) -> Output:
            try:
                checked = msgspec.convert(given, arguments)
            except msgspec.ValidationError as error:
                raise ToolError(f"Wrong arguments for {function.__name__}: {error}.") from None
            return await function(call, checked)

        (schema,), structs = msgspec.json.schema_components([arguments], ref_template="{name}")
        return Tool(function.__name__, " ".join((function.__doc__ or "").split()), _inlined(schema, structs), run)

    return declare


def _inlined(schema: Any, structs: dict[str, Any]) -> Any:
    """Each Struct is written where it is used, because not every provider follows a `$ref`."""
    if isinstance(schema, list):
        return [_inlined(part, structs) for part in schema]
    if not isinstance(schema, dict):
        return schema
    struct = {key: part for key, part in structs.get(schema.get("$ref", ""), {}).items() if key != "title"}
    return {key: _inlined(part, structs) for key, part in (struct | schema).items() if key != "$ref"}


async def run_call(tools: Mapping[str, Tool], call: ToolUse, asked: pi.Block) -> pi.PiMessage:
    """Run a call and give its result message. Only the tools that were offered can be reached."""
    try:
        if asked.name is None or asked.name not in tools:
            raise ToolError(f"This run has no tool {asked.name!r}. It has: {', '.join(tools) or 'none'}.")
        if asked.malformed:
            raise ToolError(f"The arguments were not a JSON object, or the call {TOO_DEEP}. Call the tool again.")
        chosen, workspace = tools[asked.name], workspaces.of_run(call.store, call.run.id, call.workspace.root)
        async with workspace.lent() if chosen.mcp_name else nullcontext():
            output, failed = await chosen.run(replace(call, workspace=workspace), asked.arguments), False
    except (ToolError, WorkspaceError, TurnlogError) as error:
        output, failed = Output(str(error)), True
    text = cut_end(well_formed(output.text), TOOL_RESULT_BYTES, f"\n[Cut at {size_text(TOOL_RESULT_BYTES)}.]")
    return pi.tool_result(asked, text, is_error=failed, result_id=output.result_id)
