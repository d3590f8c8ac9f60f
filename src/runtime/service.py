"""A running home: everything that a route can reach."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..events.approval import ApprovalRequested
from ..events.base import OWNER, SYSTEM, Event, device_actor
from ..events.token import TokenRevoked
from ..projections import approvals
from ..services import agents, credentials, recovery, sweep
from ..services.store import Clock, Store, open_store
from ..storage.home import Home
from . import alarm
from .runner import Runner
from .sign_in import SignIn


class Service:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.runner = Runner(store)
        self.sign_in = SignIn(store)
        self.owner_token = store.home.owner_token()
        self.owner = credentials.owner(self.owner_token)
        # By actor. Whatever is being streamed to one ends when its credential is revoked.
        self.revoked: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.stopping = False
        self._background: list[asyncio.Task[None]] = []

    def start(self) -> None:
        self.store.listeners.append(self._committed)
        self.runner.start()
        work = [alarm.keep(self.store, approvals.next_expiry, sweep.sweep, (ApprovalRequested,))]
        self._background = [asyncio.create_task(one) for one in work]

    async def stop(self) -> None:
        """End runs and streams, so that the server has nothing left to wait for."""
        if not self.stopping:
            self.stopping = True
            for task in self._background:
                task.cancel()
            await asyncio.gather(self.runner.stop(), *self._background, return_exceptions=True)
            self.store.wake()

    def _committed(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, TokenRevoked):
                self.revoked[device_actor(event.token_id)].set()


@asynccontextmanager
async def running(home: Home, clock: Clock, model: str | None) -> AsyncIterator[Service]:
    async with open_store(home, clock) as store:
        await store.write(SYSTEM, recovery.recover)
        await store.write(OWNER, agents.furnish, model)
        service = Service(store)
        service.start()
        try:
            yield service
        finally:
            await service.stop()
