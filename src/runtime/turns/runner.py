"""Starts runs as their turn comes, settles them, and lets clients follow them."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from msgspec.structs import replace

from ...events.agent import AgentUpdated
from ...events.base import SYSTEM, Event, agent_actor
from ...events.lease import LeaseReleased
from ...events.run import RunAccepted, RunEvent, RunSettled, RunStarted, RunState
from ...projections import line, results, runs, selections
from ...projections.leases import Lease
from ...services.conversations import history
from ...services.runs import inputs, settling
from ...services.runs.inputs import Submission
from ...services.runs.runs import exit_of
from ...services.runs.settling import Outcome
from ...services.store import RETRY_SECONDS, SUPERSEDED, Store
from ...storage.transaction import Transaction
from ...wire import frames
from ...wire.errors import (
    UNEXPECTED,
    AgentBusy,
    AgentIdle,
    Cancelled,
    Stopping,
    StorageUnavailable,
    Superseded,
    TurnlogError,
)
from ...wire.runs import Exit, Input
from .feed import Feed, replay
from .turn import Turn

T = TypeVar("T")
Admit = Callable[[Transaction, str, Submission], tuple[RunState, bool]]

SETTLE_PATIENCE_SECONDS = 15
STOP_SECONDS = 2

logger = logging.getLogger(__name__)

_UNRECORDED = "The run's end could not be recorded: the home's storage failed, or is locked. Check its free space."
_STOPPED = "The daemon was stopped during this run."


class Runner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._turns: dict[str, Turn] = {}  # by run
        self._feeds: dict[str, Feed] = {}  # by run
        self._errands: dict[Lease, asyncio.Task[Any]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stopped = False

    def start(self) -> None:
        self._store.listeners.append(self._committed)
        for agent_id in {run.agent_id for run in runs.all_open(self._store.db)}:
            self._dispatch(agent_id)

    async def stop(self) -> None:
        """Interrupt what is running. What is waiting stays in the log, for the next start."""
        self._stopped = True
        for turn in self._turns.values():
            turn.stop(_STOPPED)
        for errand in self._errands.values():
            errand.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(STOP_SECONDS):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        for task in self._tasks:
            task.cancel()
        for feed in self._feeds.values():
            feed.abandon(self._why_stopped())

    async def submit(
        self, actor: str, agent_id: str, request: Submission, admit: Admit = inputs.admit
    ) -> tuple[RunState, Feed]:
        """Returns once the input is on disk. The run goes on whatever becomes of the caller."""
        if self._stopped:
            raise self._why_stopped()
        return await asyncio.shield(self._spawn(self._admit(actor, agent_id, request, admit)))

    async def follow(self, run_id: str) -> Feed:
        if run_id not in self._feeds and runs.get(self._store.db, run_id).exit_kind:
            replayed = Feed()
            for frame in await self._store.read_in_thread(replay, self._store.home, run_id):
                replayed.add(frame)
            return replayed
        if self._stopped:
            raise self._why_stopped()
        return self._feeds.setdefault(run_id, Feed())

    async def errand(self, agent_id: str, conversation_id: str | None, work: Coroutine[Any, Any, T]) -> T:
        """Slow work under a lease that is no run's. Like a run, it can be cancelled."""
        lease = Lease(agent_id, conversation_id)
        task = self._spawn(work)
        self._errands[lease] = task
        try:
            await asyncio.wait([task])
        finally:
            self._errands.pop(lease).cancel()
        if task.cancelled():
            raise Cancelled("The work was cancelled, and nothing was changed.")
        return task.result()

    async def cancel(self, agent_id: str, run_id: str | None) -> None:
        """Interrupt the run that is named, or else the Agent's work in hand. A run has ended when this returns."""
        work = self._turns.get(run_id) if run_id else self._work_in_hand(agent_id)
        if isinstance(work, asyncio.Task):
            work.cancel()
            return
        if work is None or work.run.agent_id != agent_id:
            raise AgentIdle(
                f"The Agent is not running {'that run' if run_id else 'anything'}, so nothing was cancelled."
            )
        work.stop("The run was cancelled.")
        await (await self.follow(work.run.id)).exit()

    def _work_in_hand(self, agent_id: str) -> Turn | asyncio.Task[Any] | None:
        """The Agent's only work or, among several, that of its selected conversation: the rest is other people's."""
        work: dict[str | None, Turn | asyncio.Task[Any]] = {
            **{turn.run.conversation_id: turn for turn in self._turns.values() if turn.run.agent_id == agent_id},
            **{lease.conversation_id: task for lease, task in self._errands.items() if lease.agent_id == agent_id},
        }
        if len(work) <= 1:
            return next(iter(work.values()), None)
        if selected := work.get(selections.get(self._store.db, agent_id).conversation_id):
            return selected
        raise AgentBusy(
            f"The Agent is at work in {len(work)} conversations, and none of them is selected, so nothing was "
            "cancelled. Name the run to cancel: `turnlog run list` shows them."
        )

    async def _admit(self, actor: str, agent_id: str, request: Submission, admit: Admit) -> tuple[RunState, Feed]:
        await self._hash_transcript_early(agent_id, request)
        run, started = await self._store.write(actor, admit, agent_id, request)
        inputs.require_not_held(self._store.db, run)
        feed = self._begin(run, request.input) if started else await self.follow(run.id)
        if run.status == "running":
            await feed.wait_for_first_frame()
        return run, feed

    async def _hash_transcript_early(self, agent_id: str, request: Submission) -> None:
        """Hash a transcript that has not been seen yet here, so that the writer need not."""
        named = inputs.named_conversation(self._store.db, agent_id, request)
        target = named or (request.expected and request.expected.conversation_id)
        await history.check_ahead(self._store, agent_id, target or None)

    def _committed(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, RunSettled) and event.run_id in self._feeds and event.run_id not in self._turns:
                self._spawn(self._close_unstarted(event.run_id))
        for agent_id in _may_start_more(events):
            self._dispatch(agent_id)

    def _dispatch(self, agent_id: str) -> None:
        if not self._stopped and self._store.read(line.next_to_start, agent_id):
            self._spawn(self._start_next(agent_id))

    async def _start_next(self, agent_id: str) -> None:
        with suppress(Stopping, Superseded):
            for run in await self._store.write_patiently(SYSTEM, inputs.start_next, agent_id):
                self._begin(run, None)

    def _begin(self, run: RunState, given: Input | None) -> Feed:
        feed = self._feeds.setdefault(run.id, Feed())
        turn = self._turns[run.id] = Turn(self._store, run, feed, given)
        if self._stopped:
            turn.stop(_STOPPED)
        self._spawn(self._run_turn(turn, feed))
        return feed

    async def _run_turn(self, turn: Turn, feed: Feed) -> None:
        try:
            await self._settle(turn, feed, await _outcome_of(turn))
        finally:
            self._feeds.pop(turn.run.id, None)
            feed.abandon(self._why_stopped())  # heard only by those who were given no exit
            del self._turns[turn.run.id]

    async def _settle(self, turn: Turn, feed: Feed, outcome: Outcome) -> None:
        """Record the end, however long that takes. If it takes too long, its clients hear that the run failed."""
        run, clock = turn.run, asyncio.get_running_loop().time
        patience: float | None = clock() + SETTLE_PATIENCE_SECONDS
        faults = 0
        while True:
            try:
                exit = await self._store.write(
                    agent_actor(run.agent_id), _record_exit, run.id, outcome, turn.final_text
                )
            except StorageUnavailable:
                if patience and clock() > patience:
                    patience = None
                    outcome = replace(outcome, kind="failed", reason=_UNRECORDED)
                    feed.add(self._unrecorded_end(turn, outcome))
                await asyncio.sleep(RETRY_SECONDS)
            except Stopping:
                raise
            except Superseded:
                feed.add(self._unrecorded_end(turn, replace(outcome, kind="interrupted", reason=SUPERSEDED)))
                return
            except Exception:
                logger.exception("The end of run %s could not be recorded", run.id)
                # The same outcome is tried once more, in case the fault has passed.
                if (faults := faults + 1) > 1:
                    outcome = Outcome("failed", UNEXPECTED, span=outcome.span)
                await asyncio.sleep(RETRY_SECONDS * faults)
            else:
                if patience and exit:
                    feed.add(frames.Done(exit))
                return

    def _unrecorded_end(self, turn: Turn, outcome: Outcome) -> frames.Done:
        run, db = turn.run, self._store.db
        exit = Exit(
            run.id,
            run.conversation_id,
            kind=outcome.kind,
            reason=outcome.reason,
            final_text=turn.final_text,
            steps=outcome.steps,
            usage=runs.get(db, run.id).usage,
            result_ids=results.ids_of_run(db, run.id),
        )
        return frames.Done(exit)

    async def _close_unstarted(self, run_id: str) -> None:
        if feed := self._feeds.pop(run_id, None):
            try:
                for frame in await self._store.read_in_thread(replay, self._store.home, run_id):
                    feed.add(frame)
            except TurnlogError as error:
                feed.abandon(error)

    def _why_stopped(self) -> TurnlogError:
        if self._store.superseded.is_set():
            return Superseded(SUPERSEDED)
        return Stopping("The daemon is stopping. A message that it had accepted runs when it is back.")

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _may_start_more(events: list[Event]) -> set[str]:
    """The Agents whose line has changed. A run that was accepted and started at once has only taken room."""
    started = {event.run_id for event in events if isinstance(event, RunStarted)}
    return {
        event.agent_id
        for event in events
        if isinstance(event, RunEvent | LeaseReleased | AgentUpdated)
        and not (isinstance(event, RunAccepted | RunStarted) and event.run_id in started)
    }


async def _outcome_of(turn: Turn) -> Outcome:
    """A run that is never settled would hold its Agent for good."""
    try:
        return await turn.run_to_end()
    except Exception:
        logger.exception("Run %s failed", turn.run.id)
        return Outcome("failed", UNEXPECTED)


def _record_exit(tx: Transaction, run_id: str, outcome: Outcome, final_text: str) -> Exit | None:
    return exit_of(tx.db, settling.settle(tx, run_id, outcome), final_text)
