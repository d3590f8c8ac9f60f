"""Search and previews, and the task that keeps their index close behind the log."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec.structs import replace

from ...events.base import Event
from ...projections.bounds import UNBOUNDED, Bounds
from ...services.search import indexing, searching
from ...services.store import Store
from ...storage import log
from ...storage.database import as_refusal, connect, is_corrupt, transaction
from ...storage.search import ranking, shards
from ...storage.search.file import IndexFile
from ...wire.base import Page
from ...wire.conversations import ConversationList
from ...wire.errors import ErasureUnfinished, StorageUnavailable
from ...wire.search import HitList

# Gathering a burst of turns into one step keeps indexing out of their way.
PAUSE_SECONDS = 0.3
# A reader waits this long for the index to take in the latest writes, and no longer, should it be far behind.
SEARCH_PATIENCE_SECONDS = 1
LIST_PATIENCE_SECONDS = 0.25


class Search:
    def __init__(self, store: Store) -> None:
        self._store, self._db = store, connect(store.home.database)
        self._indexer, self._indexing = indexing.Indexer(self._db, store.home), ThreadPoolExecutor(1, "turnlog-indexer")
        self._matches, self._searching = IndexFile(store.home.search_index), ThreadPoolExecutor(1, "turnlog-search")
        self._previews = IndexFile(store.home.search_index)
        self._behind, self._one_at_a_time = asyncio.Event(), asyncio.Lock()
        self._behind.set()
        self._catching_up: asyncio.Task[None] | None = None
        self._closed = False
        self._forgetting = self._indexing.submit(self._indexer.forget_erased)  # a crash may have cut an erasure short
        store.listeners.append(self._committed)
        store.after_erasure.append(self._forgotten)

    async def keep_up(self) -> None:
        while True:
            await self._behind.wait()
            await asyncio.sleep(PAUSE_SECONDS)
            await self.catch_up()

    async def catch_up(self) -> None:
        """Returns once the index reflects all that was committed before the call."""
        async with self._one_at_a_time:
            if self._catching_up and not self._catching_up.done():  # its caller gave up waiting
                await asyncio.wait([self._catching_up])
            if self._behind.is_set():
                self._catching_up = asyncio.create_task(self._steps())
                await asyncio.shield(self._catching_up)

    async def close(self) -> None:
        self._closed = True
        if self._catching_up:
            await asyncio.wait([self._catching_up])
        for thread in (self._indexing, self._searching):
            await asyncio.to_thread(thread.shutdown)
        for opened in (self._matches, self._previews, self._indexer, self._db):
            opened.close()

    async def find(self, query: ranking.Query, agent_id: str | None, page: Page, bounds: Bounds = UNBOUNDED) -> HitList:
        bounds = bounds._replace(agent_id=agent_id or bounds.agent_id)
        position, _ = log.head(self._store.db)
        await self._nearly_current(SEARCH_PATIENCE_SECONDS)
        try:
            found = await asyncio.wrap_future(self._searching.submit(self._find, query, bounds, page, position))
        except (OSError, sqlite3.Error) as error:
            if not is_corrupt(error):
                raise as_refusal(error) from None
            self._indexing.submit(self._indexer.start_again)
            self._behind.set()
            raise StorageUnavailable("The search index was damaged, and is being made again. Try again soon.") from None
        if found.behind:  # perhaps through no commit: the file was removed, or a rebuild was cut short
            self._behind.set()
        return found

    async def with_previews(self, listed: ConversationList) -> ConversationList:
        ids = [one.id for one in listed.conversations]
        found = self._previews_of(ids)
        if self._is_behind and not all(map(found.get, ids)):
            await self._nearly_current(LIST_PATIENCE_SECONDS)
            found = self._previews_of(ids)
        return replace(
            listed, conversations=[replace(one, preview=found.get(one.id, "")) for one in listed.conversations]
        )

    def _committed(self, events: list[Event]) -> None:
        if any(isinstance(event, indexing.MOVED_BY) for event in events):
            self._behind.set()
        if not self._closed and any(isinstance(event, indexing.ERASED_BY) for event in events):
            self._forgetting = self._indexing.submit(self._indexer.forget_erased)

    async def _forgotten(self) -> None:
        """The work starts with the commit, so it is done even if the eraser hangs up."""
        if not await self._has_forgotten():
            self._behind.set()
            raise ErasureUnfinished(
                f"It is erased, but {self._store.home.search_index} can be neither written nor removed, and may hold "
                "a copy. Check that file and its folder. turnlog removes the copy as soon as it can."
            )

    async def _has_forgotten(self) -> bool:
        """A try that had already failed is made again."""
        if self._forgetting.done() and not self._forgetting.result() and not self._closed:
            self._forgetting = self._indexing.submit(self._indexer.forget_erased)
        return await asyncio.shield(asyncio.wrap_future(self._forgetting))

    @property
    def _is_behind(self) -> bool:
        return self._behind.is_set() or not (self._catching_up and self._catching_up.done())

    async def _nearly_current(self, patience_seconds: float) -> None:
        if self._is_behind:
            with suppress(Exception):  # `keep_up` reports what is wrong
                await asyncio.wait_for(self.catch_up(), patience_seconds)

    async def _steps(self) -> None:
        self._behind.clear()
        try:
            if not await self._has_forgotten():
                raise StorageUnavailable("The search index can be neither written nor removed.")
            while not self._closed and not await asyncio.wrap_future(self._indexing.submit(self._indexer.step)):
                pass
        except Exception:
            self._behind.set()
            raise

    def _previews_of(self, conversation_ids: list[str]) -> dict[str, str]:
        with suppress(OSError, sqlite3.Error):  # the list does not depend on the index
            if index := self._previews.existing():
                with transaction(index):
                    return shards.previews(index, conversation_ids)
        return {}

    def _find(self, query: ranking.Query, bounds: Bounds, page: Page, position: int) -> HitList:
        db, index = self._store.db, self._matches.existing()
        if index is None:
            return HitList(0, page.limit, page.offset, [], behind=True)
        with transaction(index):
            found, total = ranking.search(index, searching.within(db, query, bounds), page)
            behind = not indexing.reflects(db, index, position)
        hits = [hit for document in found if (hit := searching.hit(db, document, query))]
        return HitList(total, page.limit, page.offset, hits, behind)
