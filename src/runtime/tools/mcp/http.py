"""A server at an address."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, cast

import httpx2
from mcp.client.streamable_http import streamable_http_client

from ....host.loopback import is_loopback
from ...programs.environment import child_environment
from .allowance import Allowance


@asynccontextmanager
async def reached(
    url: str, variables: Sequence[str], allowance: Allowance, on_refusal: Callable[[int], None]
) -> AsyncIterator[Any]:
    """The two streams of messages that the SDK's client takes."""

    async def watch(response: httpx2.Response) -> None:
        if response.status_code in (401, 403) and response.request.method == "POST":
            on_refusal(response.status_code)
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            allowance.refuse("it compressed its reply, though it was asked not to")  # its real size is unknown
        response.stream = _CountedBody(response, allowance)

    headers = {"Accept-Encoding": "identity", **_authorization(variables)}
    direct = httpx2.AsyncHTTPTransport() if is_loopback(url) else None  # with a transport, no proxy is used
    # The run's own time limit applies, and the allowance bounds an event's size.
    async with (
        httpx2.AsyncClient(headers=headers, transport=direct, timeout=None, event_hooks={"response": [watch]}) as http,
        streamable_http_client(
            url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=None
        ) as streams,
    ):
        yield streams


class _CountedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, allowance: Allowance) -> None:
        self._body, self._allowance = cast(httpx2.AsyncByteStream, response.stream), allowance
        self._in_lines = "event-stream" in response.headers.get("content-type", "").lower()

    async def __aiter__(self) -> AsyncGenerator[bytes, None]:
        async for data in self._body:
            if not self._allowance.allows(data, in_lines=self._in_lines):
                raise httpx2.StreamClosed
            yield data

    async def aclose(self) -> None:
        await self._body.aclose()


def _authorization(names: Sequence[str]) -> dict[str, str]:
    if not names:
        return {}
    token = child_environment(names).get(names[0], "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ValueError(f"{names[0]} holds no usable token in the daemon's environment")
    return {"Authorization": f"Bearer {token}"}
