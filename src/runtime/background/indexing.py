"""Search and previews, and the task that keeps their index close behind the log."""

import asyncio
import sqlite3
from contextlib import closing, suppress

from msgspec.structs import replace

from ...events.base import Event
from ...projections import conversations
from ...services.conversations import indexing
from ...services.store import Store
from ...storage import search_index, words
from ...storage.database import Db, is_corrupt, transaction
from ...wire.base import Page
from ...wire.conversations import ConversationList
from ...wire.errors import NotFound, StorageUnavailable
from ...wire.search import Hit, HitList

# Gathering a burst of turns into one step keeps indexing out of their way.
PAUSE_SECONDS = 0.3
# A reader waits this long for the index to take in the latest writes, and no longer, should it be far behind.
SEARCH_PATIENCE_SECONDS = 1
LIST_PATIENCE_SECONDS = 0.25


class Search:
    def __init__(self, store: Store) -> None:
        self._store, self._path = store, store.home.search_index
        self._connect()
        self._behind, self._one_at_a_time = asyncio.Event(), asyncio.Lock()
        self._behind.set()
        self._catching_up: asyncio.Task[None] | None = None
        self._closed = self._damaged = False
        store.listeners.append(self._committed)
        store.after_erasure.append(self.catch_up)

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
        self._writer.close()
        self._previews.close()

    async def find(self, query: str, agent_id: str | None, page: Page) -> HitList:
        await self._nearly_current(SEARCH_PATIENCE_SECONDS)
        try:
            return await self._store.read_in_thread(self._find, query, agent_id, page)
        except sqlite3.DatabaseError as error:
            if not is_corrupt(error):
                raise
            self._damaged = True
            self._behind.set()
            raise StorageUnavailable("The search index was damaged, and is being made again. Try again soon.") from None

    async def with_previews(self, listed: ConversationList) -> ConversationList:
        ids, found = [one.id for one in listed.conversations], dict[str, str]()
        with suppress(sqlite3.Error):  # the list does not depend on the index
            found = search_index.previews(self._previews, ids)
            if self._is_behind and not all(map(found.get, ids)):
                await self._nearly_current(LIST_PATIENCE_SECONDS)
                found = search_index.previews(self._previews, ids)
        return replace(
            listed, conversations=[replace(one, preview=found.get(one.id, "")) for one in listed.conversations]
        )

    def _committed(self, events: list[Event]) -> None:
        if any(isinstance(event, indexing.MOVED_BY) for event in events):
            self._behind.set()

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
            if self._damaged:
                self._replace_file()
            try:
                await self._advance()
            except sqlite3.DatabaseError as error:
                if not is_corrupt(error):
                    raise
                self._replace_file()
                await self._advance()
        except Exception:
            self._behind.set()
            raise

    async def _advance(self) -> None:
        while not await self._store.read_in_thread(indexing.step, self._store.home, self._writer):
            if self._closed:
                return
        await asyncio.to_thread(search_index.scrub, self._writer)  # outside any snapshot, which would pin the WAL

    def _connect(self) -> None:
        search_index.prepare(self._path)
        self._writer, self._previews = search_index.connect(self._path), search_index.connect(self._path)

    def _replace_file(self) -> None:
        self._writer.close()
        self._previews.close()
        search_index.discard(self._path)
        self._damaged = False
        self._connect()

    def _find(self, db: Db, query: str, agent_id: str | None, page: Page) -> HitList:
        with closing(search_index.connect(self._path)) as index, transaction(index):
            found, total = search_index.search(index, query, agent_id, page)
        hits = []
        for agent_id, conversation_id, message_id, role, _, text in found:
            with suppress(NotFound):
                title = conversations.get(db, agent_id, conversation_id).title
                hits.append(Hit(agent_id, conversation_id, title, message_id, role, words.snippet(text, query)))
        return HitList(total, page.limit, page.offset, hits)
