"""One followed folder. Nothing here is stored: an import knows where it stopped, so a start looks at every file."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from ...events.base import SYSTEM
from ...services.store import Store
from ...wire.errors import AgentBusy, StorageUnavailable, TurnlogError
from ...wire.follows import Follow, FollowState, SkippedFile
from ..errands import importing
from . import files

RETRY_SECONDS = 2
NAMED_SKIPS = 20

logger = logging.getLogger(__name__)


class _Line:
    """Files that wait to be read, each once and in turn."""

    def __init__(self) -> None:
        self._waiting: dict[Path, None] = {}
        self._has_work = asyncio.Event()
        self._is_reading = False

    def __len__(self) -> int:
        return len(self._waiting) + self._is_reading

    def add(self, *paths: Path) -> None:
        self._waiting |= dict.fromkeys(paths)
        self._has_work.set()

    async def serve(self, read: Callable[[Path], Awaitable[None]]) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            self._is_reading = True
            for path in list(self._waiting):
                del self._waiting[path]
                await read(path)
                await asyncio.sleep(0)  # an unchanged file waits for nothing
            self._is_reading = False


class Folder:
    def __init__(self, store: Store, follow: Follow) -> None:
        self._store, self._follow, self._root = store, follow, Path(follow.path)
        self._seen: dict[Path, files.Version] = {}
        self._backlog, self._live = _Line(), _Line()  # so that a session in use does not wait for years of old ones
        self._skipped: dict[Path, str] = {}
        self._has_looked = False
        self._problem: str | None = None

    async def keep_up(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_watching())
            tasks.create_task(self._backlog.serve(self._read))
            tasks.create_task(self._live.serve(self._read))

    def described(self) -> Follow:
        waiting = len(self._backlog) + len(self._live)
        state: FollowState = "catching_up" if waiting or not self._has_looked else "following"
        named = islice(self._skipped.items(), NAMED_SKIPS)
        return replace(
            self._follow,
            state="unavailable" if self._problem else state,
            files=len(self._seen),
            waiting=waiting,
            skipped=len(self._skipped),
            skipped_files=tuple(SkippedFile(_text(path.relative_to(self._root)), _text(why)) for path, why in named),
            problem=self._problem,
        )

    async def _keep_watching(self) -> None:
        while True:
            try:
                await self._watch()
                continue
            except FileNotFoundError:
                self._problem = "The folder is gone. It is followed again when it comes back."
            except (OSError, RuntimeError) as error:  # the library's own errors are the latter
                self._problem = f"The folder cannot be watched: {_text(getattr(error, 'strerror', None) or error)}."
            await asyncio.sleep(RETRY_SECONDS)

    async def _watch(self) -> None:
        """Until the folder itself changes, as when another takes its place."""
        identity = await asyncio.to_thread(self._identity)
        await self._look_at_all()
        self._problem, was_busy = None, True
        async with aclosing(files.changes(self._root)) as changes:
            async for changed in changes:
                # A folder that is made anew may get the old one's inode.
                if await asyncio.to_thread(self._identity) != identity or self._root in changed:
                    return
                if changed:
                    self._live.add(*await self._look(changed))
                elif was_busy:
                    await self._look_at_all()  # notices are lost while the watch starts, and in a flood
                was_busy = bool(changed)

    def _identity(self) -> tuple[int, int]:
        with os.scandir(self._root):  # it must be a folder, and readable
            about = self._root.stat()
        if self._root.resolve() != self._root:
            raise RuntimeError("it has become a link. Follow the folder that the link leads to")
        return about.st_dev, about.st_ino

    async def _look_at_all(self) -> None:
        self._backlog.add(*await self._look({self._root}))
        self._has_looked = True

    async def _look(self, tops: set[Path]) -> list[Path]:
        """The files that are new or changed. Those that are gone are forgotten."""
        found = await asyncio.to_thread(files.find, tops, self._store.home.root)
        for path in (self._seen.keys() if self._root in tops else tops) - found.keys():
            self._seen.pop(path, None)
            self._skipped.pop(path, None)
        changed = [path for path, version in found.items() if self._seen.get(path) != version]
        self._seen |= found
        return changed

    async def _read(self, path: Path) -> None:
        """A file that is at fault is tried again when it changes, and any other failure soon."""
        self._skipped.pop(path, None)
        try:
            await importing.catch_up(self._store, SYSTEM, self._follow.agent_id, path)
        except FileNotFoundError:
            pass
        except (AgentBusy, StorageUnavailable) as error:
            self._skipped[path] = str(error)
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self._backlog.add, path)
        except TurnlogError as error:
            self._skipped[path] = str(error)
        except OSError as error:
            self._skipped[path] = f"It cannot be read: {error.strerror}."
        except Exception:
            logger.exception("A file of follow %s could not be imported", self._follow.id)
            self._skipped[path] = "Importing it failed. The daemon's log says why."


def _text(value: object) -> str:
    """A file's name need not be UTF-8, and JSON must be."""
    return str(value).encode(errors="replace").decode()
