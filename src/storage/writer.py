"""The one thread that writes. It commits whatever commands are waiting together, and answers only afterwards."""

import asyncio
import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

from ..events.base import Event
from ..wire.errors import OutcomeUnknown, Stopping
from . import disk, file_steps, rebuild_lock
from .database import as_refusal, empty_wal, is_locked, mark_format, may_be_in_wal
from .home import Home
from .log import EventLog
from .transaction import Projector, Transaction

T = TypeVar("T")

BATCH_COMMANDS = 128
UNSYNCED_MOVES = 128
LOCK_WAIT_SECONDS = 5
_LOCK_TRY_MILLISECONDS = 100  # short, so that another program cannot hold up turns or a shutdown

UNKNOWN = (
    "The home's storage failed while the change was being saved, and still fails. The change is dropped once the disk "
    "works again, but may be there if the daemon stops before that. Check the disk, and look before you try again."
)

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Job:
    actor: str
    command: Callable[[Transaction], Any]
    answer: asyncio.Future[Any]
    alone: bool
    tx: Transaction | None = None
    value: Any = None
    error: Exception | None = None

    def fail(self, error: Exception) -> None:
        if self.tx:
            self.tx.discard_staged()
        self.tx, self.error = None, as_refusal(error)


class Writer:
    def __init__(
        self,
        log: EventLog,
        home: Home,
        project: Projector,
        clock: Callable[[], int],
        committed: Callable[[list[Event]], None],
    ) -> None:
        self._log, self._db, self._home = log, log.db, home
        self._project, self._clock, self._committed = project, clock, committed
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._steps_done: list[int] = []
        self._unsynced_moves = 0
        self._steps_are_behind = False  # one has failed, and is tried again after each commit
        self._in_doubt: list[Transaction] = []  # see `_refuse`
        self._closing = False
        self._db.execute(f"PRAGMA busy_timeout = {_LOCK_TRY_MILLISECONDS}")
        self._carry_out_steps(forget_now=True)
        file_steps.clear_staging(self._db, home)
        self.wal_holds_erased = True  # a crash may have cut an erasure short
        self._empty_wal(_LOCK_TRY_MILLISECONDS)
        self._thread = threading.Thread(target=self._work, name="turnlog-writer", daemon=True)
        self._thread.start()

    def submit(self, actor: str, command: Callable[[Transaction], T], *, alone: bool = False) -> asyncio.Future[T]:
        """A command that may change much should go `alone`, in a batch of its own."""
        if self._closing:
            raise Stopping("The daemon is stopping, so nothing was changed. Try again once it is back.")
        answer = self._loop.create_future()
        self._jobs.put(_Job(actor, command, answer, alone))
        return answer

    async def close(self) -> None:
        """Finish the commands already submitted, then stop."""
        self._closing = True
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)

    def _work(self) -> None:
        stopping = False
        while not stopping:
            try:
                taken = [self._jobs.get(timeout=1 if self.wal_holds_erased or self._in_doubt else None)]
            except queue.Empty:
                self._try_to_end_doubt()
                self._empty_wal(0)
                continue
            while len(taken) < BATCH_COMMANDS and not self._jobs.empty():
                taken.append(self._jobs.get())
            stopping = taken[-1] is None
            self._write_all([job for job in taken if job])
            del taken  # a command may hold a whole file
        self._try_to_end_doubt()

    def _write_all(self, jobs: list[_Job]) -> None:
        for _, batch in groupby(jobs, key=lambda job: job.alone and id(job)):
            self._write(list(batch))

    def _write(self, batch: list[_Job]) -> None:
        try:
            self._end_doubt()  # first, because a command may cut off transcript lines that such a commit cites
            self._commit(batch)
        except Exception as error:
            self._refuse(batch, error)
        else:
            self._steps_done = []
            self._change_files([job.tx for job in batch if job.tx])
            erases = any(job.tx and job.tx.erases for job in batch)
            self.wal_holds_erased |= erases or any(job.tx and job.tx.discards for job in batch)
            if self.wal_holds_erased:
                self._empty_wal(_LOCK_TRY_MILLISECONDS if erases else 0)
        self._loop.call_soon_threadsafe(self._answer, batch)

    def _refuse(self, batch: list[_Job], error: Exception) -> None:
        """A commit whose sync failed lies whole in the WAL, and a restart would take it for made.

        So it is in doubt, and keeps its staged files, until another commit has been written over it.
        Whoever is refused meanwhile may be repeating it, and so is not told that nothing was changed.
        """
        self._db.rollback()
        if may_be_in_wal(error) and not self._in_doubt:
            self._in_doubt = [job.tx for job in batch if job.tx]
            for job in batch:
                job.tx = None
            self._try_to_end_doubt()
        for job in batch:
            job.fail(OutcomeUnknown(UNKNOWN) if self._in_doubt else error)

    def _end_doubt(self) -> None:
        if self._in_doubt:
            self._begin()
            mark_format(self._db)  # a commit that changes no page writes nothing
            self._db.commit()
            while self._in_doubt:
                self._in_doubt.pop().discard_staged()

    def _try_to_end_doubt(self) -> None:
        try:
            self._end_doubt()
        except sqlite3.Error:
            self._db.rollback()

    def _commit(self, batch: list[_Job]) -> None:
        self._begin()
        file_steps.forget(self._db, self._steps_done)
        for job in batch:
            # Under a savepoint, SQLite keeps each changed page in memory, and walks them all after many a statement.
            (self._apply_in_savepoint if len(batch) > 1 else self._apply)(job)
        if staged := [path for job in batch if job.tx for path in job.tx.staged]:
            disk.sync_all([*staged, self._home.staging])
        self._db.commit()

    def _begin(self) -> None:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while not self._db.in_transaction:
            try:
                self._db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if not is_locked(error) or self._closing:
                    raise
                if rebuild_lock.is_held(self._home):
                    deadline = time.monotonic() + LOCK_WAIT_SECONDS
                elif time.monotonic() > deadline:
                    raise

    def _apply(self, job: _Job) -> None:
        job.tx = Transaction(self._log, self._home, self._project, job.actor, self._clock())
        job.value = job.command(job.tx)

    def _apply_in_savepoint(self, job: _Job) -> None:
        self._db.execute("SAVEPOINT command")
        try:
            self._apply(job)
        except Exception as error:
            # A full disk can roll back the whole transaction, and the batch's earlier commands with it.
            if not self._db.in_transaction:
                raise
            self._db.execute("ROLLBACK TO command")
            job.fail(error)
        self._db.execute("RELEASE command")

    def _change_files(self, committed: list[Transaction]) -> None:
        """A new file's folder is synced later, once for many: until then, its step makes the move durable."""
        moves = [(staged, tx.targets[staged]) for tx in committed for staged in tx.staged]
        self._unsynced_moves += len(moves)
        is_due = self._steps_are_behind or self._closing or self._unsynced_moves > UNSYNCED_MOVES
        does_more = any(tx.removed or tx.erases or tx.makes_folders for tx in committed)
        if is_due or does_more or not file_steps.move_ahead(moves):
            # A removal must never be repeated once its path can be in use again.
            self._carry_out_steps(forget_now=any(tx.removed for tx in committed))

    def _carry_out_steps(self, *, forget_now: bool) -> None:
        """Steps that are done are forgotten with the next batch, which saves a commit."""
        self._unsynced_moves, self._steps_are_behind = 0, True
        try:
            self._steps_done = file_steps.carry_out(self._db, self._home)
            self._steps_are_behind = len(self._steps_done) < file_steps.count(self._db)
            if forget_now and self._steps_done:
                self._commit([])
                self._steps_done = []
        except (OSError, sqlite3.Error) as error:
            self._db.rollback()
            logger.warning("Changes to files will be finished later: %s", error)

    def _empty_wal(self, patience_milliseconds: int) -> None:
        """While a reader is in the way this fails, and is tried again after each commit and each second."""
        self._db.execute(f"PRAGMA busy_timeout = {patience_milliseconds}")
        with suppress(sqlite3.Error):
            self.wal_holds_erased = not empty_wal(self._db)
        self._db.execute(f"PRAGMA busy_timeout = {_LOCK_TRY_MILLISECONDS}")

    def _answer(self, batch: list[_Job]) -> None:
        for job in batch:
            if job.answer.cancelled():
                continue
            if job.error:
                job.answer.set_exception(job.error)
            else:
                job.answer.set_result(job.value)
        if events := [event for job in batch if job.tx for event in job.tx.events]:
            self._committed(events)
