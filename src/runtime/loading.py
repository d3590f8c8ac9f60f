"""Loading an SDK. That takes seconds, so only a home that needs one pays, and off the event loop."""

import asyncio
import importlib
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")

REMEMBERED_LOADS = 16  # no more than the callers' own caches hold

# Not the loop's own threads: it waits for those when it closes, and an import cannot be cancelled.
_threads = ThreadPoolExecutor(thread_name_prefix="turnlog-import")
_loaded: set[Hashable] = set()


async def load_in_thread(load: Callable[..., T], *args: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(_threads, load, *args)


async def first_in_thread(what: Hashable, load: Callable[..., T], *args: object) -> T:
    """For a call that is slow only until `what` is loaded. From then on, a thread would cost more than the call."""
    if what in _loaded:
        return load(*args)
    value = await load_in_thread(load, *args)
    if len(_loaded) >= REMEMBERED_LOADS:
        _loaded.clear()
    _loaded.add(what)
    return value


async def import_in_thread(name: str, package: str | None = None) -> ModuleType:
    return await first_in_thread((name, package), importlib.import_module, name, package)
