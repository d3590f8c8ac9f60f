"""The tools that reach the Team's workspace."""

import asyncio
import hashlib
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct

from ...events.base import agent_actor
from ...formats.media import is_binary
from ...services.lifecycle import sweep
from ...services.results import publishing
from ...services.results.publishing import Captured
from ...storage.workspaces.workspace import Workspace
from ...wire.limits import RESULT_BYTES, size_text
from ..text import well_formed
from .charts import draw_chart
from .queries import query_files
from .reading import read_file
from .tool import Output, ToolError, ToolUse, tool

LISTED_FILES = 500

RelativePath = Annotated[str, Meta(description="A path relative to the workspace")]


class Folder(Struct):
    path: RelativePath = "."


class File(Struct):
    path: RelativePath


class NewFile(File):
    content: str


@tool(Folder)
async def list_files(call: ToolUse, folder: Folder) -> Output:
    """List the files in the workspace, or in one of its folders."""
    lines = await asyncio.to_thread(call.workspace.listing, folder.path, LISTED_FILES)
    if len(lines) == LISTED_FILES:
        lines.append(f"[Stopped at {LISTED_FILES} entries. List one folder to see more.]")
    return Output("\n".join(lines) or "There are no files here.")


@tool(NewFile)
async def write_file(call: ToolUse, file: NewFile) -> Output:
    """Write a text file in the workspace, replacing any file at that path."""
    if is_binary(file.path):
        raise ToolError(
            f"{file.path} names a binary format, and text under that name would not open. Make .xlsx and .parquet with "
            "the saveAs of query_files and .png with draw_chart, or choose a text format such as .csv, .md or .html."
        )
    data = file.content.encode()
    await asyncio.to_thread(call.workspace.write, file.path, data)
    return Output(f"Wrote {file.path} ({size_text(len(data))}).")


@tool(File)
async def deliver_file(call: ToolUse, file: File) -> Output:
    """Hand a finished file from the workspace to the user. A copy is saved, which later edits do not change."""
    captured = await asyncio.to_thread(_capture, call.workspace, file.path)
    await sweep.if_due(call.store)
    result = await call.store.write(agent_actor(call.run.agent_id), publishing.publish, call.run.id, call.id, captured)
    if result.released_at is None:
        return Output(f"{file.path} is captured, and waits for the owner's approval.", result.id)
    return Output(f"Delivered {result.name} ({size_text(result.byte_length)}).", result.id)


def _capture(workspace: Workspace, path: str) -> Captured:
    data = workspace.capture(path, RESULT_BYTES)
    return Captured(well_formed(PurePosixPath(path).name), data, hashlib.sha256(data).hexdigest())


FILE_TOOLS = (list_files, read_file, write_file, deliver_file, query_files, draw_chart)
