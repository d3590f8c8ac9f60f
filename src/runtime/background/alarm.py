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
    next_due: Callable[[Db], int | None],
    work: Callable[[Transaction], object],
    moved_by: tuple[type[Event], ...],
) -> None:
    """Run `work` whenever the time that `next_due` gives has come, until cancelled."""
    with store.watching(moved_by) as moved:
        while True:
            moved.clear()
            due = store.read(next_due)
            seconds = None if due is None else min((due - store.clock()) / 1000, LONGEST_SLEEP_SECONDS)
            if seconds is None or seconds > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(moved.wait(), seconds)
                continue
            try:
                await store.write(SYSTEM, work)
            except Exception as error:
                logger.warning("Timed work has to wait: %s", error, exc_info=not isinstance(error, StorageUnavailable))
                await asyncio.sleep(RETRY_SECONDS)
