"""The client's methods for reading the log."""

from collections.abc import AsyncIterator

from ..wire.events import EventPage, LoggedEvent
from .decoding import decode
from .http import Http, connection_lost, refusal_in


class LogMethods:
    _http: Http

    async def events(
        self, *, after: int = 0, limit: int | None = None, stream: str | None = None, type: str | None = None
    ) -> EventPage:
        return await self._http.call(
            EventPage, "GET", "/api/events", after=after, limit=limit, stream=stream, type=type
        )

    async def export_events(self, *, after: int = 0, content: bool = False) -> AsyncIterator[bytes]:
        """The lines of `turnlog events export`, each with its line break. Only the owner may ask for `content`."""
        async with self._http.stream("GET", "/api/events/export", after=after, content=content) as response:
            rest = b""
            async for chunk in response.aiter_bytes():  # httpx's own lines also end at U+2028
                *lines, rest = (rest + chunk).split(b"\n")
                for line in filter(None, lines):
                    if line.startswith(b'{"error"'):
                        raise refusal_in(line)
                    yield line + b"\n"

    async def follow_events(
        self, *, after: int | None = None, stream: str | None = None, type: str | None = None
    ) -> AsyncIterator[LoggedEvent]:
        """Events as they happen: from a position, or else from now."""
        async with self._http.stream("GET", "/api/events/stream", after=after, stream=stream, type=type) as response:
            async for line in response.aiter_lines():
                if line.startswith("data: "):
                    yield decode(line.removeprefix("data: "), LoggedEvent)
        raise connection_lost()
