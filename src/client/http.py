"""Requests to a daemon, with its refusals raised as exceptions."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from ..host.loopback import is_loopback
from ..wire.errors import InvalidRequest, NoDaemon, TurnlogError
from ..wire.frames import Done, Frame
from .decoding import UnknownKind, decode
from .spooling import SpooledMessages

T = TypeVar("T")
R = TypeVar("R", bound=msgspec.Struct)

CONNECT_SECONDS = 5


def segment(text: str) -> str:
    """An id or name as one part of a path, whatever it holds."""
    return quote(text, safe="", errors="replace").replace(".", "%2E") or "%20"


class Http:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        local = is_loopback(self.url)
        self._client = httpx.AsyncClient(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            # A run takes as long as its Agent's limits allow.
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
            # A proxy must not see the token of a local daemon, and loading certificates would slow every command.
            trust_env=not local,
            verify=not (local and self.url.startswith("http:")),
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def call(self, reply: type[T], method: str, path: str, body: object = None, **query: Any) -> T:
        return self._decoded(await self.content(method, path, body, **query), reply)

    async def history(self, reply: type[R], path: str, *, lazy: bool, **query: Any) -> R:
        """A reply with `messages`. If `lazy`, many of them are not a list, but wait in a temporary file."""
        if not lazy:
            return await self.call(reply, "GET", path, **query)
        messages = SpooledMessages()
        async with self.stream("GET", path, **query) as response:
            async for chunk in response.aiter_bytes():
                messages.file.write(chunk)
        rest = self._decoded(messages.rest_of_reply(), reply)
        return msgspec.structs.replace(rest, messages=messages) if messages else rest

    def _decoded(self, content: bytes, reply: type[T]) -> T:
        try:
            return decode(content or b"null", reply)
        except msgspec.DecodeError as error:
            raise TurnlogError(f"The reply from {self.url} is not turnlog's: {error}.") from None

    async def content(self, method: str, path: str, body: object = None, **query: Any) -> bytes:
        async with self.stream(method, path, body, **query) as response:
            return await response.aread()

    @asynccontextmanager
    async def stream(self, method: str, path: str, body: object = None, **query: Any) -> AsyncIterator[httpx.Response]:
        params = without_none(**query)
        with self._explaining_failures():
            content = body if body is None or isinstance(body, bytes | AsyncIterator) else msgspec.json.encode(body)
            async with self._client.stream(method, path, content=content, params=params) as response:
                if not response.is_success or response.status_code == 202:
                    await response.aread()
                    self._raise_refusal(response)
                yield response

    def _raise_refusal(self, response: httpx.Response) -> None:
        try:
            error = refusal_in(response.content)
        except (msgspec.DecodeError, KeyError):
            if response.is_success:
                return
            raise TurnlogError(f"{self.url} answered HTTP {response.status_code}, not as turnlog does.") from None
        error.status = response.status_code
        raise error

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError:
            raise InvalidRequest("The text is not valid Unicode. Check its encoding; turnlog takes UTF-8.") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
            if str(error).startswith("[SSL"):
                raise NoDaemon(f"TLS with {self.url} failed: {error}. Check the address and its certificate.") from None
            raise NoDaemon(f"No daemon answers at {self.url}. Start one with `turnlog serve`.") from None
        except httpx.TransportError:
            raise connection_lost() from None


def refusal_in(body: bytes) -> TurnlogError:
    details = msgspec.json.decode(body, type=dict[str, Any])
    code, message = details.pop("code"), details.pop("error")
    error = TurnlogError.by_code.get(code, TurnlogError)(message, **details)
    error.code = code
    return error


def connection_lost() -> NoDaemon:
    return NoDaemon("The daemon went away before it had answered. If it has stopped, start it with `turnlog serve`.")


async def read_frames(http: Http, method: str, path: str, body: object = None) -> AsyncIterator[Frame]:
    frame: Frame | None = None
    async with http.stream(method, path, body) as response:
        async for line in response.aiter_lines():
            if line:
                with suppress(UnknownKind):
                    frame = decode(line, Frame)
                    yield frame
    if not isinstance(frame, Done):
        raise connection_lost()


def without_none(**fields: object) -> dict[str, Any]:
    """Values go as the caller gave them: the daemon is the one that checks."""
    return {name: value for name, value in fields.items() if value is not None}


def without_unset(fields: dict[str, object]) -> dict[str, object]:
    """The fields that a change names. None is kept, because it restores a default."""
    return {name: value for name, value in fields.items() if value is not msgspec.UNSET}
