"""Loading an SDK. That takes seconds, so only a home that needs one pays, and off the event loop."""

import asyncio
import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")

# Not the loop's own threads: it waits for those when it closes, and an import cannot be cancelled.
_threads = ThreadPoolExecutor(thread_name_prefix="turnlog-import")


async def load_in_thread(load: Callable[..., T], *args: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(_threads, load, *args)


async def import_in_thread(name: str, package: str | None = None) -> ModuleType:
    return await load_in_thread(importlib.import_module, name, package)


def missing_extra_message(extra: str) -> str:
    return f"turnlog was installed without its extra `{extra}`. Install it again, as in: pip install '.[{extra}]'"
