"""A running home: everything that a route can reach."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..events.base import OWNER, SYSTEM
from ..services import agents, recovery
from ..services.store import Clock, Store, open_store
from ..storage.home import Home
from .runner import Runner


class Service:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.runner = Runner(store)
        self.owner_token = store.home.owner_token()
        self.stopping = False

    async def stop(self) -> None:
        """End runs and streams, so that the server has nothing left to wait for."""
        if not self.stopping:
            self.stopping = True
            await self.runner.stop()
            self.store.wake()


@asynccontextmanager
async def running(home: Home, clock: Clock, model: str | None) -> AsyncIterator[Service]:
    async with open_store(home, clock) as store:
        await store.write(SYSTEM, recovery.recover)
        await store.write(OWNER, agents.furnish, model)
        service = Service(store)
        service.runner.start()
        try:
            yield service
        finally:
            await service.stop()
