"""Holding a lease for work that is no run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from ...services.runs import leasing
from ...services.store import Store
from ...storage.transaction import Transaction
from ...wire.errors import Stopping, Superseded
from ..detached import spawn

P = ParamSpec("P")
T = TypeVar("T", bound=str | None)

RELEASE_WAIT_SECONDS = 5


@asynccontextmanager
async def leased(
    store: Store,
    actor: str,
    agent_id: str,
    take: Callable[Concatenate[Transaction, str, P], T],
    *args: P.args,
    **kwargs: P.kwargs,
) -> AsyncIterator[T]:
    """`take` is a command that takes a lease and returns its conversation. It is given back however the block ends."""
    taking = store.write(actor, take, agent_id, *args, **kwargs)
    try:
        yield await asyncio.shield(taking)
    finally:
        await asyncio.wait([spawn(_release(store, actor, agent_id, taking))], timeout=RELEASE_WAIT_SECONDS)


async def _release(store: Store, actor: str, agent_id: str, taking: asyncio.Future[Any]) -> None:
    await asyncio.wait([taking])
    if not taking.exception():
        with suppress(Stopping, Superseded):  # the next start releases it
            await store.write_patiently(actor, leasing.release, agent_id, taking.result())
