"""Running a file job for a tool, on files of the workspace."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO, TypeVar

from msgspec import Struct

from ...storage.workspaces.workspace import Workspace
from ...wire.file_jobs.outcome import FileJobError
from ..programs.file_jobs import run_job
from .tool import ToolError, ToolUse

R = TypeVar("R")


async def run_on_files(
    call: ToolUse,
    job: str,
    request: Struct,
    reply: type[R],
    inputs: Sequence[str | IO[bytes]],
    save_as: str | None = None,
) -> R:
    """`inputs` are paths in the workspace, or open files. The file that the job makes is put at `save_as`."""
    if save_as is not None:
        call.workspace.check(save_as)
    with ExitStack() as opened:
        files = [
            opened.enter_context(await asyncio.to_thread(call.workspace.open, one)) if isinstance(one, str) else one
            for one in inputs
        ]
        keep = None if save_as is None else partial(_put, call.workspace, save_as)
        try:
            return await run_job(call.store.home, job, request, reply, files, keep)
        except FileJobError as error:
            raise ToolError(str(error)) from None


def _put(workspace: Workspace, path: str, made: IO[bytes]) -> None:
    with workspace.replacing(path) as file:
        shutil.copyfileobj(made, file)
