"""The lock that keeps erasure apart from those who read or copy files. They share it; erasure takes it alone.

It is on the home's folder, so reading needs no file of its own.
"""

import asyncio
import fcntl
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from pathlib import Path

from ..wire.errors import StorageUnavailable
from .disk import descriptor_of

PATIENCE_SECONDS = 60
_TRY_SECONDS = 0.05


@contextmanager
def shared(root: Path) -> Iterator[None]:
    with descriptor_of(root) as folder:
        fcntl.flock(folder, fcntl.LOCK_SH)
        yield


def shared_async(root: Path) -> AbstractAsyncContextManager[None]:
    """The daemon holds this while it copies what could be erased, so that no copy outlives an erasure."""
    return _awaited(root, fcntl.LOCK_SH, "An erasure is under way, so nothing was changed. Try again after it.")


def exclusive(root: Path) -> AbstractAsyncContextManager[None]:
    refusal = "A backup or a check is reading the home, so nothing was erased. Try again after it."
    return _awaited(root, fcntl.LOCK_EX, refusal)


@asynccontextmanager
async def _awaited(root: Path, kind: int, refusal: str) -> AsyncIterator[None]:
    with descriptor_of(root) as folder:
        for _ in range(int(PATIENCE_SECONDS / _TRY_SECONDS)):
            try:
                fcntl.flock(folder, kind | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(_TRY_SECONDS)
        else:
            raise StorageUnavailable(refusal)
        yield
