"""Posting a notice, signed, to TURNLOG_NOTIFY_URL."""

import asyncio
import hmac
import time
from base64 import b64encode

import msgspec

from ...events.send import Send
from ...host.loopback import is_loopback
from ...services.background import notices
from ...services.store import Store
from ...storage.settings import signing_key
from .sending import SendError

NOTIFY_SECONDS = 5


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
