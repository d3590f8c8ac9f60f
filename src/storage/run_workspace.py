"""A workspace as one run uses it, beside others. Every tool and export writes and captures through this."""

import asyncio
import itertools
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .authorship import HEAD_BYTES, Author, Authorship, Head, Shift, version_of
from .workspace import Workspace, WorkspaceError

SCANNED_ENTRIES = 2000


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
        if self._authorship.is_displaced(self._author, self._real(path), status, data):
            raise WorkspaceError(
                f"{path} was not delivered: another run or program may have replaced what this run wrote there. "
                "Write your file again under a name of its own, and deliver that."
            )
        return data

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """Let the run's program or MCP call work here, whose writes turnlog does not see."""
        shift, beside = self._authorship.begin_shift(self._author, self.root)
        try:
            if beside:
                await asyncio.to_thread(self._credit, beside)
            yield
        finally:
            shift.ended = time.time_ns()

    def _credit(self, shifts: list[Shift]) -> None:
        """Note what those who are at work have written so far. From now on, a file's time cannot tell whose it is."""
        for path, changed in itertools.islice(self._change_times(), SCANNED_ENTRIES):
            if authors := [s.author for s in shifts if s.includes(changed) and path not in s.author.files]:
                with suppress(WorkspaceError):
                    head = Head.of(self.read(str(path.relative_to(self.root)), HEAD_BYTES))
                    for author in authors:
                        author.files.setdefault(path, head)

    def _change_times(self) -> Iterator[tuple[Path, int]]:
        """Nearest first. Hidden folders are not entered."""
        folders = [self.root]
        for folder in folders:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                        folders.append(Path(entry))
                    with suppress(FileNotFoundError):
                        yield Path(entry), entry.stat(follow_symlinks=False).st_ctime_ns

    def _real(self, path: str) -> Path:
        return self.root.joinpath(*self._resolve(path))
