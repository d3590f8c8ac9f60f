"""The loops that ship the log and the workspaces, and take out what was erased. No write waits for them."""

import asyncio
import logging
import time
from contextlib import suppress

from ...services.replica import log_packs, workspace_packs
from ...services.replica.bucket import Bucket, Taken
from ...services.replica.catalog import Catalog
from ...services.replica.packs import Spoiled
from ...services.store import Store
from ...storage import log
from ...wire.errors import HomeUnusable, StorageUnavailable, Superseded, TurnlogError
from .tenure import Tenure

SHIP_SECONDS = 0.75  # from the start of one shipment to that of the next, at the least
WORKSPACE_SECONDS = 60
UPLOADS_GO_SECONDS = 1  # an erasure removes uploads only after it has committed
TIDY_SECONDS = 5  # how long a busy home puts off merging
TIDY_SHARE = 50  # unless an erasure asks, looking for erased content takes one part in so many of the time
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 5
REFUSED_RETRY_SECONDS = 60
LAST_SHIPMENT_SECONDS = 3

logger = logging.getLogger(__name__)


class Shipper:
    def __init__(self, store: Store) -> None:
        """Raises if the settings cannot work."""
        self._store, self._status, self._bucket = store, store.shipping, Bucket(store.home.settings)
        if self._bucket.folder and self._bucket.folder.is_relative_to(store.home.root):
            raise HomeUnusable("TURNLOG_REPLICA_URL is inside the home. Name a place that would outlive it.")
        self._catalog = Catalog(store.home)
        self._status.position = self._catalog.shipped()
        self._tenure: Tenure | None = None
        self._spoiled: set[str] = set()
        self._shipping = asyncio.Lock()
        self._untidy, self._erased, self._files_erased = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._retry_seconds = FIRST_RETRY_SECONDS
        store.after_erasure.append(self._note_erasure)

    async def keep_up(self) -> None:
        """After any failure it asks the store how things stand, so a request whose answer was lost does no harm."""
        while True:
            try:
                await self._ship_until_a_failure()
            except Superseded:
                return self._store.supersede()
            except (TurnlogError, OSError) as error:
                await asyncio.sleep(self._failed(error))

    async def finish(self) -> None:
        """As the daemon stops, and after `keep_up` has. What this cannot do, the next start does."""
        with suppress(TurnlogError, OSError):  # a timeout is one
            async with asyncio.timeout(LAST_SHIPMENT_SECONDS):
                await self._ship(tenure := await self._begin())
                await self._drop_erased(tenure)
                await self._ship_workspaces(tenure)

    async def _ship_until_a_failure(self) -> None:
        await self._ship(tenure := await self._begin())
        self._untidy.set()
        loops = [asyncio.create_task(loop(tenure)) for loop in (self._keep_log, self._keep_tidy, self._keep_workspaces)]
        try:
            await asyncio.gather(*loops)
        finally:
            for task in loops:
                task.cancel()
            await asyncio.gather(*loops, return_exceptions=True)

    async def _begin(self) -> Tenure:
        if (folder := self._bucket.folder) and not folder.exists() and self._catalog.shipped():
            # Making it anew could put the replica on the home's own disk, under a mount point.
            raise StorageUnavailable(
                f"The replica's folder {folder} is gone. Mount its disk, or make it to start anew."
            )
        self._tenure = await Tenure.begin(self._store, self._bucket, self._catalog, self._tenure, self._spoiled)
        self._status.position = self._tenure.manifest.head.position
        return self._tenure

    def _failed(self, error: Exception) -> float:
        """Say what is wrong, and return how long to wait."""
        if isinstance(error, Spoiled):
            self._spoiled.add(error.name)
        problem = f"Shipping failed: {error.strerror}." if isinstance(error, OSError) else str(error)
        if problem != self._status.problem and not isinstance(error, Taken):
            logger.warning("%s", problem)
        self._status.problem = problem
        if isinstance(error, HomeUnusable):
            self._status.position = 0  # what is there cannot be counted on
            return REFUSED_RETRY_SECONDS
        seconds, self._retry_seconds = self._retry_seconds, min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)
        return seconds

    async def _note_erasure(self) -> None:
        self._status.erasing |= {"log", "workspaces"}
        for flag in (self._erased, self._files_erased, self._untidy):
            flag.set()

    async def _keep_log(self, tenure: Tenure) -> None:
        while True:
            commit = self._store.next_commit()
            if log.head(self._store.db)[0] == tenure.manifest.head.position:
                await commit.wait()
            else:
                started = time.monotonic()
                await self._ship(tenure)
                await asyncio.sleep(started + SHIP_SECONDS - time.monotonic())

    async def _ship(self, tenure: Tenure) -> None:
        async with self._shipping:
            sent = (tenure.uploaded and tenure.uploaded[-1].head) or tenure.manifest.head
            drafts = log_packs.drafts(self._store.home, sent.position)
            while draft := await asyncio.to_thread(next, drafts, None):
                tenure.uploaded.append(await tenure.upload(draft))
            if tenure.uploaded:
                await tenure.publish("log", tenure.uploaded)
                self._untidy.set()
            self._status.reached(position := tenure.manifest.head.position, self._store.clock())
            await asyncio.to_thread(self._catalog.set_shipped, position)

    async def _keep_tidy(self, tenure: Tenure) -> None:
        """Content also goes without an erasure, as when a hold is denied. So any change leads to a look."""
        while True:
            await self._untidy.wait()
            await self._lull()
            self._untidy.clear()
            seconds = await self._drop_erased(tenure)
            await tenure.merge("log")
            self._retry_seconds = FIRST_RETRY_SECONDS
            await _wait(self._erased, seconds * TIDY_SHARE)

    async def _lull(self) -> None:
        """Wait until the home is quiet, or has erased something, or has been busy for long enough."""
        deadline = time.monotonic() + TIDY_SECONDS
        while time.monotonic() < deadline:
            commit = self._store.next_commit()
            if await _wait(self._erased, SHIP_SECONDS) or not commit.is_set():
                return

    async def _drop_erased(self, tenure: Tenure) -> float:
        """Returns how long the looking took."""
        self._erased.clear()
        async with self._shipping:  # a shipment that is under way may have read what was erased
            listed, started = tenure.manifest.log, time.monotonic()
        read = self._store.read_in_thread
        found = {pack: await read(log_packs.not_kept, await tenure.keys(pack)) for pack in listed}
        suspects = set().union(*found.values())
        erased = suspects and await read(log_packs.erased, self._store.home, suspects)
        seconds = time.monotonic() - started
        if erased:
            await self._ship(tenure)  # the event that erased goes first, or a restore would take this for a loss
        for pack, keys in found.items():
            if keys & erased:
                await tenure.drop("log", pack, keys & erased)
        if not self._erased.is_set():
            self._status.erasing.discard("log")
        return seconds

    async def _keep_workspaces(self, tenure: Tenure) -> None:
        while True:
            if self._files_erased.is_set():
                self._files_erased.clear()
                await asyncio.sleep(UPLOADS_GO_SECONDS)
            await self._ship_workspaces(tenure)
            if not self._files_erased.is_set():
                self._status.erasing.discard("workspaces")
            self._status.workspaces_at = self._store.clock()
            await _wait(self._files_erased, WORKSPACE_SECONDS)

    async def _ship_workspaces(self, tenure: Tenure) -> None:
        held = {pack: set(await tenure.keys(pack)) for pack in tenure.manifest.workspaces}
        scan = await self._store.read_in_thread(workspace_packs.Scan, self._store.home, set().union(*held.values()))
        drafts = scan.drafts()
        while draft := await asyncio.to_thread(next, drafts, None):
            await tenure.publish("workspaces", [await tenure.upload(draft)])
        for pack, keys in held.items():
            if outdated := keys - scan.seen:
                await tenure.drop("workspaces", pack, outdated)
        await tenure.merge("workspaces")


async def _wait(flag: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await flag.wait()
    return flag.is_set()
