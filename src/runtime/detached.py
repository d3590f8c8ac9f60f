"""Work that has to finish even if its caller is cancelled."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_tasks: set[asyncio.Task[Any]] = set()  # the event loop keeps only weak references


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    _tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(_tasks.discard)
    return task


async def detached(work: Coroutine[Any, Any, T]) -> T:
    """Wait for work that is not cancelled with its caller."""
    return await asyncio.shield(spawn(work))
