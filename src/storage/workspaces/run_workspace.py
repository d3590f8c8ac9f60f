"""A workspace as one run uses it, beside others. Every tool and export writes and captures through this."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import BinaryIO

from ...wire.turn_socket import RUN_FOLDER_VARIABLE
from .authorship import Author, Authorship, version_of
from .workspace import Workspace, WorkspaceError


class RunWorkspace(Workspace):
    def __init__(self, root: Path, authorship: Authorship, author: Author) -> None:
        super().__init__(root)
        self._authorship, self._author = authorship, author

    @contextmanager
    def replacing(self, path: str, draft_id: str | None = None) -> Iterator[BinaryIO]:
        with super().replacing(path, draft_id) as file:
            yield file
            file.flush()
            self._authorship.drafted(self._author, status := os.fstat(file.fileno()))
        self._author.files[self._real(path)] = version_of(status)

    def capture(self, path: str, most: int) -> bytes:
        data, status = self._captured(path, most)
        if self._authorship.is_displaced(self._author, self._real(path), status):
            raise WorkspaceError(
                f"{path} was not delivered: another run or program may have replaced what this run wrote there. "
                "Write your file again, in one go and under a name of its own, and deliver that. "
                f"A command Agent can always deliver from the folder ${RUN_FOLDER_VARIABLE}."
            )
        return data

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """Let the run's program or MCP call work here, whose writes turnlog does not see."""
        shift = self._authorship.begin_shift(self._author, self.root)
        try:
            if shift.watch:
                await asyncio.to_thread(shift.watch.start)
            yield
        finally:
            self._authorship.end_shift(shift)

    def _real(self, path: str) -> Path:
        return self.root.joinpath(*self._resolve(path))
