"""Connections for hundreds of requests at once."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import httpx2

REQUESTS_PER_POOL = 16


class SmallPools(httpx2.AsyncBaseTransport):
    """A pool looks at all of its connections whenever a request comes or goes, so each is kept small."""

    def __init__(self) -> None:
        self._new_pool = partial(httpx2.AsyncHTTPTransport, verify=httpx2.create_ssl_context())
        self._requests: dict[httpx2.AsyncHTTPTransport, int] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        with_room = (pool for pool, requests in self._requests.items() if requests < REQUESTS_PER_POOL)
        pool = next(with_room, None) or self._new_pool()
        self._requests[pool] = self._requests.get(pool, 0) + 1
        try:
            response = await pool.handle_async_request(request)
        except BaseException:
            await self._leave(pool)
            raise
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Body(response.stream, partial(self._leave, pool))
        return response

    async def _leave(self, pool: httpx2.AsyncHTTPTransport) -> None:
        """The last pool stays, with its connections, for the next request."""
        self._requests[pool] -= 1
        if not self._requests[pool] and len(self._requests) > 1:
            del self._requests[pool]
            await pool.aclose()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, on_close: Callable[[], Awaitable[None]]) -> None:
        self._stream, self._on_close, self._is_open = stream, on_close, True

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._stream)

    async def aclose(self) -> None:
        if self._is_open:
            self._is_open = False
            try:
                await self._stream.aclose()
            finally:
                await self._on_close()
