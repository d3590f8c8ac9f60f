"""The session files below a folder, and word of their changes."""

import asyncio
import logging
import os
import stat
import threading
from collections.abc import AsyncGenerator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# The library looks at the system's notices once a step. A change is told within two, and a stream of them every three.
STEP_MILLISECONDS = 200
QUIET_MILLISECONDS = 5000

logging.getLogger("watchfiles").setLevel(logging.WARNING)  # or every change is a line in the daemon's log


class Version(NamedTuple):
    modified: int
    changed: int  # so that mended permissions count
    size: int
    inode: int


def find(tops: Iterable[Path], home: Path) -> dict[Path, Version]:
    """The session files at or below these paths, oldest first. Links are not followed, and the home is left out."""
    found, todo = {}, [top for top in tops if os.path.realpath(top) == str(top) and not top.is_relative_to(home)]
    for path in todo:
        with suppress(FileNotFoundError, NotADirectoryError):
            try:
                about = path.lstat()
                if stat.S_ISDIR(about.st_mode):
                    todo += [inner for inner in path.iterdir() if inner != home]
                elif stat.S_ISREG(about.st_mode) and path.suffix == ".jsonl":
                    found[path] = Version(about.st_mtime_ns, about.st_ctime_ns, about.st_size, about.st_ino)
            except PermissionError:
                found[path] = Version(0, 0, 0, 0)  # reading it fails too, and so it is shown as skipped
    return dict(sorted(found.items(), key=lambda item: item[1]))


async def changes(folder: Path) -> AsyncGenerator[set[Path]]:
    """The paths that changed, or an empty set after a quiet while."""
    import watchfiles  # only a home that follows something pays for it

    stop = threading.Event()
    batches = watchfiles.watch(
        folder,
        watch_filter=None,
        step=STEP_MILLISECONDS,
        debounce=2 * STEP_MILLISECONDS,
        rust_timeout=QUIET_MILLISECONDS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    )
    thread = ThreadPoolExecutor(1, "turnlog-follow")  # `awatch` would walk the whole tree on the event loop
    try:
        while True:
            batch = await asyncio.get_running_loop().run_in_executor(thread, next, batches, None)
            yield {Path(path) for _, path in batch or ()}
    finally:
        stop.set()
        thread.submit(batches.close)
        thread.shutdown(wait=False)
