"""Emptying the outbox. Each channel has a loop of its own, so that a slow one holds up nothing else."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

import msgspec

from ...events.base import SYSTEM
from ...events.send import Send, SendRequested
from ...projections import sends
from ...services.background import notices
from ...services.outbox import outbox
from ...services.store import Store
from ...wire.errors import UNEXPECTED, TurnlogError

NOTIFY_SECONDS = 5

logger = logging.getLogger(__name__)


class SendError(Exception):
    """A send failed. The message is safe to store: it holds no token and no address."""


async def keep_sending(
    store: Store, deliver: Callable[[Send], Awaitable[None]], *, to_chat: bool, reachable: asyncio.Event | None = None
) -> None:
    """A send has one try, so it waits while its channel is known to be down."""
    with store.watching((SendRequested,)) as requested:
        while True:
            requested.clear()
            if (send := sends.next_pending(store.db, to_chat=to_chat)) is None:
                await requested.wait()
                continue
            if reachable:
                await reachable.wait()
            if await store.write_patiently(SYSTEM, outbox.start, send.id):
                await store.write_patiently(SYSTEM, outbox.end, send.id, await _outcome(deliver(send)))


async def notify(store: Store, site: str, url: str, send: Send) -> None:
    import httpx  # only a daemon with a notify URL pays for it

    notice = await store.read_in_thread(notices.notice, site, send)
    headers = {"Content-Type": "application/json"}
    try:
        async with (
            await asyncio.to_thread(httpx.AsyncClient) as client,  # loading certificates takes a while
            asyncio.timeout(NOTIFY_SECONDS),
            client.stream("POST", url, content=msgspec.json.encode(notice), headers=headers, timeout=None) as reply,
        ):
            if not reply.is_success:
                raise SendError(f"TURNLOG_NOTIFY_URL answered HTTP {reply.status_code}.")
    except TimeoutError:
        raise SendError(f"TURNLOG_NOTIFY_URL did not answer in {NOTIFY_SECONDS} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SendError(f"TURNLOG_NOTIFY_URL could not be reached ({type(error).__name__}).") from None


async def _outcome(sending: Awaitable[None]) -> str | None:
    try:
        await sending
    except (SendError, TurnlogError) as error:
        return str(error)
    except Exception:
        logger.exception("A send failed")
        return UNEXPECTED
    return None
