"""Work that falls due at times which the views know. It sleeps until then, and does not poll."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from ...events.base import SYSTEM, Event
from ...services.store import Store
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.errors import StorageUnavailable

# Timers do not notice a change of the wall clock, or a machine's sleep.
LONGEST_SLEEP_SECONDS = 60
RETRY_SECONDS = 1

logger = logging.getLogger(__name__)


async def keep(
    store: Store,
    next_due: Callable[[Db, int], int | None],
    work: Callable[[Transaction], object],
    moved_by: tuple[type[Event], ...],
) -> None:
    """Run `work` whenever the time that `next_due` gives has come, until cancelled."""
    with store.watching(moved_by) as moved:
        while True:
            moved.clear()
            due = store.read(next_due, now := store.clock())
            if due is None or due > now:
                await sleep(due, now, moved)
                continue
            try:
                await store.write(SYSTEM, work)
            except Exception as error:
                logger.warning("Timed work has to wait: %s", error, exc_info=not isinstance(error, StorageUnavailable))
                await asyncio.sleep(RETRY_SECONDS)


async def sleep(due: int | None, now: int, moved: asyncio.Event) -> None:
    """Wait until it is time to look again. Python 3.11's `wait_for` would lose a cancel that meets a wake-up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(None if due is None else min((due - now) / 1000, LONGEST_SLEEP_SECONDS)):
            await moved.wait()
