"""An open home: reads on read-only connections, writes through the one writer, and word of what was committed."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from ..events.base import SYSTEM, Event
from ..projections import projector
from ..storage import blobs, browser_sessions, erasure_lock, file_steps, last_owner, log, texts
from ..storage.database import Db, connect, mark_format, refusing, stored_format, transaction
from ..storage.disk import replace_file
from ..storage.home import Home
from ..storage.log import EventLog
from ..storage.shipping import Shipping
from ..storage.transaction import Transaction
from ..storage.workspaces.authorship import Authorship
from ..storage.writer import Writer
from ..wire.errors import ErasureUnfinished, Stopping, StorageUnavailable, Superseded

P = ParamSpec("P")
T = TypeVar("T")

Clock = Callable[[], int]

READER_THREADS = 8
READER_CACHE_KIB = 256  # each commit empties it anyway
RETRY_SECONDS = 0.5
READER_PATIENCE_SECONDS = 20
_WAL_PAUSE_SECONDS = 0.1
SUPERSEDED = (
    "This home was restored elsewhere from its replica, so it takes no more changes here. Use the restored home. "
    "To go on with this one instead, stop the daemon, delete the file named superseded in the home, and unset "
    "TURNLOG_REPLICA_URL or point it at a new place."
)

logger = logging.getLogger(__name__)


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


class Store:
    def __init__(self, home: Home, db: Db, clock: Clock) -> None:
        self.home = home
        self.clock = clock
        self.authorship = Authorship()
        self.shipping = Shipping()
        self.superseded = asyncio.Event()
        if home.superseded_file.exists():
            self.superseded.set()
        self.listeners: list[Callable[[list[Event]], None]] = []
        self._writer = Writer(EventLog(db), home, projector.project, clock, self._committed)
        self.after_erasure: list[Callable[[], Awaitable[None]]] = []
        self._erasing = asyncio.Lock()
        self._next_commit = asyncio.Event()
        self._thread = threading.local()
        self._readers: list[Db] = []
        self._threads = ThreadPoolExecutor(READER_THREADS, "turnlog-reader")

    @property
    def db(self) -> Db:
        """This thread's read-only connection."""
        try:
            db: Db = self._thread.db
        except AttributeError:
            with refusing():
                db = self._thread.db = connect(self.home.database)
            db.execute(f"PRAGMA cache_size = -{READER_CACHE_KIB}")
            self._readers.append(db)
        return db

    def read(self, query: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run several queries on one snapshot. For bounded, indexed reads only: it blocks."""
        with transaction(self.db) as db:
            return query(db, *args, **kwargs)

    async def read_in_thread(self, query: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Like `read`, for queries that also read files or blobs, or that may take long."""
        call = partial(self.read, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._threads, call)

    def write(
        self, actor: str, command: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Run a command. The answer comes once it is on disk."""
        self.require_writable()
        return self.write_outside_the_log(actor, command, *args, **kwargs)

    def write_outside_the_log(
        self, actor: str, command: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Like `write`, for a command that emits no event, such as signing in. A superseded home takes it too."""
        return self._writer.submit(actor, lambda tx: command(tx, *args, **kwargs))

    def require_writable(self) -> None:
        if self.superseded.is_set():
            raise Superseded(SUPERSEDED)

    def supersede(self) -> None:
        """Another home has taken over the replica: refuse every write from now on, and after each restart."""
        self.superseded.set()
        try:
            replace_file(self.home.superseded_file, f"{SUPERSEDED}\n".encode())
        except OSError as error:
            logger.error("The next start has to find out again that this home is superseded: %s", error.strerror)

    async def write_patiently(
        self, actor: str, command: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `write`, for work that has no caller to refuse: it waits out a full disk or a locked database."""
        while True:
            with suppress(StorageUnavailable):
                return await self.write(actor, command, *args, **kwargs)
            await asyncio.sleep(RETRY_SECONDS)

    async def erase(
        self, actor: str, command: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `write`, but what the command deletes or leaves uncited is gone from every file when this returns."""
        async with self.erasing():
            return await self.write_erasure(actor, lambda tx: command(tx, *args, **kwargs))

    @asynccontextmanager
    async def erasing(self) -> AsyncIterator[None]:
        """Wait for other erasures, and for any backup or check that is reading the home, and keep them out."""
        async with self._erasing, erasure_lock.exclusive(self.home.root):
            yield

    async def write_erasure(self, actor: str, command: Callable[[Transaction], T]) -> T:
        """The rest of `erase`, for a caller that has more to do within `erasing`."""

        def erasure(tx: Transaction) -> tuple[T, Transaction]:
            tx.erases = True
            return command(tx), tx

        self.require_writable()
        answer, tx = await self._writer.submit(actor, erasure, alone=True)
        files_are_gone = await asyncio.to_thread(file_steps.delete_removed, tx.removed, self.read(file_steps.put_off))
        wal_is_empty = await self._empty_wal()
        for finish in self.after_erasure:
            await finish()
        if not wal_is_empty:
            raise ErasureUnfinished(
                "It is erased, but another program is reading the database, and so a copy is still in its WAL. "
                "turnlog removes that as soon as the program has finished."
            )
        if not files_are_gone or any(path.exists() for path in tx.staged):
            raise ErasureUnfinished(
                "It is erased, but some of its files could not be removed. The daemon's log names them, "
                "and the next start tries again."
            )
        return answer

    async def _empty_wal(self) -> bool:
        """The waiting is done here, so that the writer is free for others between its tries."""
        with suppress(TimeoutError, Stopping):  # its "nothing was changed" would be untrue
            async with asyncio.timeout(READER_PATIENCE_SECONDS):
                while self._writer.wal_holds_erased:
                    await asyncio.sleep(_WAL_PAUSE_SECONDS)
                    with suppress(StorageUnavailable):
                        await self.write_outside_the_log(SYSTEM, _try_the_wal_again)
        return not self._writer.wal_holds_erased

    @contextmanager
    def watching(self, kinds: tuple[type[Event], ...]) -> Iterator[asyncio.Event]:
        """A flag that is set whenever an event of these kinds commits."""
        flag = asyncio.Event()

        def listener(events: list[Event]) -> None:
            if any(isinstance(event, kinds) for event in events):
                flag.set()

        self.listeners.append(listener)
        try:
            yield flag
        finally:
            self.listeners.remove(listener)

    def next_commit(self) -> asyncio.Event:
        """Take it before reading and wait for it afterwards, and no commit is missed."""
        return self._next_commit

    def wake(self) -> None:
        self._next_commit.set()
        self._next_commit = asyncio.Event()

    async def close(self) -> None:
        await self._writer.close()
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)
        for db in self._readers:
            db.close()

    def _committed(self, events: list[Event]) -> None:
        self.wake()
        for listener in tuple(self.listeners):
            listener(events)


def _try_the_wal_again(tx: Transaction) -> None:
    tx.erases = True


@asynccontextmanager
async def open_store(home: Home, clock: Clock = wall_clock) -> AsyncIterator[Store]:
    """The caller must have claimed the home."""
    with refusing():
        home.prepare()
        db = connect(home.database, write=True)
    with closing(db):
        with refusing():
            await asyncio.to_thread(_prepare_tables, db)
        store = Store(home, db, clock)
        try:
            yield store
        finally:
            await store.close()


def create_tables(db: Db) -> None:
    """Everything but the views."""
    mark_format(db)
    EventLog(db).recorder.create_table()
    for table in (blobs.TABLE, texts.TABLE, file_steps.TABLE, browser_sessions.TABLE, last_owner.TABLE):
        db.execute(table)


def _prepare_tables(db: Db) -> None:
    with transaction(db, write=True):
        if stored_format(db) == 1:
            texts.upgrade_from_format_1(db)
        create_tables(db)
        if not projector.are_current(db):
            projector.replay(db, log.records(db))
        projector.erase_texts_when_uncited(db)
