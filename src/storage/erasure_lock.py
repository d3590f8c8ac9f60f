"""Keeps erasure apart from those who read a home directly. Readers share the lock; erasure takes it alone."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from ..wire.errors import StorageUnavailable

PATIENCE_SECONDS = 60
_TRY_SECONDS = 0.05


@contextmanager
def _folder(root: Path) -> Iterator[int]:
    """The lock is on the home's folder, so reading needs no file of its own. Closing it lets go."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def shared(root: Path) -> Iterator[None]:
    with _folder(root) as folder:
        fcntl.flock(folder, fcntl.LOCK_SH)
        yield


@asynccontextmanager
async def exclusive(root: Path) -> AsyncIterator[None]:
    with _folder(root) as folder:
        for _ in range(int(PATIENCE_SECONDS / _TRY_SECONDS)):
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(_TRY_SECONDS)
        else:
            raise StorageUnavailable(
                "A backup or a check is reading the home, so nothing was erased. Try again after it."
            )
        yield
