"""Emptying the outbox. Each channel has a loop of its own, so that a slow one holds up nothing else."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from ...events.base import SYSTEM
from ...events.send import Send, SendRequested
from ...projections import sends
from ...services.outbox import outbox
from ...services.store import Store
from ...wire.errors import UNEXPECTED, TurnlogError
from . import alarm

logger = logging.getLogger(__name__)


class SendError(Exception):
    """A send failed. The message is safe to store: it holds no token and no address."""


async def keep_sending(
    store: Store, deliver: Callable[[Send], Awaitable[None]], *, to_chat: bool, reachable: asyncio.Event | None = None
) -> None:
    """A send to a chat has one try, so it waits while its channel is known to be down."""
    with store.watching((SendRequested,)) as requested:
        while True:
            requested.clear()
            send_id, due = sends.next_pending(store.db, now := store.clock(), to_chat=to_chat) or (None, None)
            if send_id is None or due != now:
                await alarm.sleep(due, now, requested)
                continue
            if reachable:
                await reachable.wait()
            if await store.write_patiently(SYSTEM, outbox.start, send_id):
                send = sends.get(store.db, send_id)
                if error := await _outcome(deliver(send)):
                    logger.warning("Try %d of send %s failed. %s", send.tries, send_id, error)
                await store.write_patiently(SYSTEM, outbox.tried, send_id, error)


async def _outcome(sending: Awaitable[None]) -> str | None:
    try:
        await sending
    except (SendError, TurnlogError) as error:
        return str(error)
    except Exception:
        logger.exception("A send failed")
        return UNEXPECTED
    return None
