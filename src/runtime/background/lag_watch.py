"""One notice for each spell in which the replica lags."""

import asyncio
import logging

from ...events.base import SYSTEM
from ...services.monitoring import lag
from ...services.store import Store

LOOK_SECONDS = 1
# Well under what counts as late, so that a lag which hovers there is one spell.
CAUGHT_UP_SECONDS = 5

logger = logging.getLogger(__name__)


async def keep_watch(store: Store) -> None:
    started, told = store.clock(), False
    while True:
        committed = store.next_commit()
        replica = store.read(lag.of, store)
        # What waited while the daemon was off, or before the home had a replica, gets its time too.
        waited = min(replica.lag_seconds or 0, (store.clock() - started) / 1000)
        if not told and waited >= lag.LATE_SECONDS:
            logger.warning("%s", replica.summary)
            await store.write_patiently(SYSTEM, lag.announce, replica)
            told = True
        elif told and waited < CAUGHT_UP_SECONDS:
            logger.warning("The replica has caught up.")
            told = False
        if replica.state == "current":
            await committed.wait()
        await asyncio.sleep(LOOK_SECONDS)
