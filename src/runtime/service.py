"""A running home: everything that a route can reach."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from msgspec.structs import replace

from ..events.approval import ApprovalRequested, Transition
from ..events.base import OWNER, SYSTEM, Event, device_actor
from ..events.policy import PolicyEvent
from ..events.run import RunSettled, RunStarted
from ..events.token import TokenLimited, TokenRevoked
from ..events.trigger import TriggerEvent, TriggerFired
from ..projections import approvals, runs, tokens
from ..projections.triggers import agents_with_any
from ..services.access import credentials
from ..services.agents import agents
from ..services.background import firing
from ..services.conversations.recent import RecentHistories
from ..services.lifecycle import recovery, sweep
from ..services.monitoring import lag, status
from ..services.store import SUPERSEDED, Clock, Store, open_store
from ..storage.database import as_refusal
from ..storage.home import Home
from ..wire.errors import NotFound, StorageUnavailable, Superseded
from ..wire.system import Status
from .access.sign_in import SignIn
from .background import alarm
from .background.exports import keep_exporting
from .background.indexing import Search
from .background.lag_watch import keep_watch
from .background.sending import keep_sending
from .background.webhook import notify
from .event_tail import EventTail
from .following.following import Following
from .replica.shipping import Shipper
from .telegram.channel import Telegram
from .turns.runner import Runner

RESTART_SECONDS = 5
# What changes a schedule's time, or makes room for one that waits.
MOVES_SCHEDULES = (TriggerEvent, RunStarted, RunSettled, Transition, PolicyEvent)

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, store: Store, url: str) -> None:
        self.store = store
        self.site = (store.home.settings.public_url or url).rstrip("/")
        self.telegram = Telegram(store, self.site)
        self.runner = Runner(store)
        self.search = Search(store)
        self.histories = RecentHistories(store.home)
        store.listeners.append(self.histories.forget_erased)
        self.event_tail = EventTail(store)
        self.following = Following(store)
        self.sign_in = SignIn(store)
        self.owner_token = store.home.owner_token()
        self.owner = credentials.owner(self.owner_token)
        settings = store.home.settings
        self.notify_secret = store.home.notify_secret() if settings.notify_url or settings.notify_secret else None
        self._shipper = Shipper(store) if settings.replica_url else None
        # By actor. Whatever is being streamed to one ends when its credential is revoked.
        self.revoked: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.stopping = False
        self._background: list[asyncio.Task[None]] = []
        self._lasting: list[asyncio.Task[None]] = []  # these outlast being superseded

    def start(self) -> None:
        self.store.listeners.append(self._committed)
        self.store.home.damage.report = logger.error
        self._lasting = [asyncio.create_task(_supervised(one)) for one in (self.search.keep_up, self._retire)]
        if self.store.superseded.is_set():
            return
        self.runner.start()
        store, settings = self.store, self.store.home.settings
        work: list[Callable[[], Awaitable[None]]] = [
            partial(alarm.keep, store, approvals.next_expiry, sweep.sweep, (ApprovalRequested,)),
            partial(_keep_schedules, store),
            partial(alarm.keep, store, tokens.next_expiry, credentials.revoke_expired, (TokenLimited,)),
            partial(keep_exporting, store),
            self.following.keep_up,
        ]
        if settings.notify_url and self.notify_secret:
            deliver = partial(notify, store, self.site, settings.notify_url, self.notify_secret)
            work.append(partial(keep_sending, store, deliver, to_chat=False))
        if settings.telegram_token:
            work.append(self.telegram.run)
        if self._shipper:
            work += [self._shipper.keep_up, partial(keep_watch, store)]
        self._background = [asyncio.create_task(_supervised(one)) for one in work]

    async def stop(self) -> None:
        """End runs and streams, so that the server has nothing left to wait for."""
        if not self.stopping:
            self.stopping = True
            await self._stop_work(*self._lasting, *self._background)
            self.store.wake()
            if self._shipper and not self.store.superseded.is_set():
                await self._shipper.finish()

    async def status(self, version: str) -> Status:
        found = await self.store.read_in_thread(status.of, self.store.home, version, self.telegram.problem)
        replica = self.store.read(lag.of, self.store)
        problems = (*lag.problems(replica), *found.problems, *self.following.problems())
        return replace(found, problems=problems, replica=None if replica.state == "off" else replica)

    async def _retire(self) -> None:
        """Once another home has taken over, nothing that this one does may reach the outside."""
        await self.store.superseded.wait()
        logger.error(SUPERSEDED)
        self.telegram.report("Stopped, because this home is superseded.")
        await self._stop_work(*self._background)

    async def _stop_work(self, *tasks: asyncio.Task[None]) -> None:
        for task in tasks:
            task.cancel()
        await asyncio.gather(self.runner.stop(), *tasks, return_exceptions=True)

    def _committed(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, TokenRevoked):
                self.revoked[device_actor(event.token_id)].set()
            elif schedule_id := self._failed_schedule(event):
                # The reason may quote a conversation, and no erasure reaches this log.
                logger.warning("Schedule %s failed. `turnlog status` says why.", schedule_id)

    def _failed_schedule(self, event: Event) -> str | None:
        if isinstance(event, TriggerFired) and event.reason:
            return event.trigger_id
        if isinstance(event, RunSettled) and event.kind == "failed":
            with suppress(NotFound):
                run = runs.get(self.store.db, event.run_id)
                return run.cause_id if run.origin == "schedule" else None
        return None


async def _keep_schedules(store: Store) -> None:
    """Every run wakes the alarm twice, which a home is spared until it has a schedule."""
    with store.watching((TriggerEvent,)) as changed:
        if not any(agents_with_any(store.db)):
            await changed.wait()
    await alarm.keep(store, firing.next_due, firing.fire_due, MOVES_SCHEDULES)


async def _supervised(work: Callable[[], Awaitable[None]]) -> None:
    """A loop that meets a fault says so and starts again. Its state is in the log."""
    while True:
        try:
            return await work()
        except Exception as error:
            bug = not isinstance(as_refusal(error), StorageUnavailable)
            logger.error("Background work failed, and starts again in %d s: %s", RESTART_SECONDS, error, exc_info=bug)
        await asyncio.sleep(RESTART_SECONDS)


@asynccontextmanager
async def running(home: Home, url: str, clock: Clock, model: str | None) -> AsyncIterator[Service]:
    async with open_store(home, clock) as store:
        with suppress(Superseded):
            await store.write(SYSTEM, recovery.recover)
            await store.write(OWNER, agents.furnish, model)
        service = Service(store, url)
        with suppress(Superseded):
            await store.write(SYSTEM, credentials.notice_new_owner_token, service.owner)
        service.start()
        try:
            yield service
        finally:
            await service.stop()
            await service.search.close()
