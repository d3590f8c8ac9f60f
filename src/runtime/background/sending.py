"""Emptying the outbox. Each channel has a loop of its own, so that a slow one holds up nothing else."""

import asyncio
import hmac
import logging
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable

import msgspec

from ...events.base import SYSTEM
from ...events.send import Send, SendRequested
from ...host.loopback import is_loopback
from ...projections import sends
from ...services.background import notices
from ...services.outbox import outbox
from ...services.store import Store
from ...storage.settings import signing_key
from ...wire.errors import UNEXPECTED, TurnlogError
from . import alarm

NOTIFY_SECONDS = 5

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


async def notify(store: Store, site: str, url: str, secret: str, send: Send) -> None:
    import httpx  # only a daemon with a notify URL pays for it

    def new_client() -> httpx.AsyncClient:
        try:  # one that is given a transport takes no proxy from the environment
            return httpx.AsyncClient(transport=httpx.AsyncHTTPTransport() if is_loopback(url) else None)
        except ValueError:
            raise SendError("The proxy in the daemon's environment is no http, https or socks5 address.") from None

    body = msgspec.json.encode(await store.read_in_thread(notices.notice, site, send))
    headers = {"Content-Type": "application/json", **_signature(secret, send.id, body)}
    try:
        async with (
            await asyncio.to_thread(new_client) as client,  # loading certificates takes a while
            asyncio.timeout(NOTIFY_SECONDS),
            client.stream("POST", url, content=body, headers=headers, timeout=None) as reply,
        ):
            if not reply.is_success:
                raise SendError(f"TURNLOG_NOTIFY_URL answered HTTP {reply.status_code}.")
    except TimeoutError:
        raise SendError(f"TURNLOG_NOTIFY_URL did not answer in {NOTIFY_SECONDS} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SendError(f"TURNLOG_NOTIFY_URL could not be reached ({type(error).__name__}).") from None


def _signature(secret: str, send_id: str, body: bytes) -> dict[str, str]:
    """The headers of Standard Webhooks."""
    timestamp = str(int(time.time()))
    signature = b64encode(hmac.digest(signing_key(secret), f"{send_id}.{timestamp}.".encode() + body, "sha256"))
    return {"webhook-id": send_id, "webhook-timestamp": timestamp, "webhook-signature": f"v1,{signature.decode()}"}


async def _outcome(sending: Awaitable[None]) -> str | None:
    try:
        await sending
    except (SendError, TurnlogError) as error:
        return str(error)
    except Exception:
        logger.exception("A send failed")
        return UNEXPECTED
    return None
