"""One client's connection. uvicorn alone would wait for a request for ever, and keep all that it is sent."""

import asyncio
from http import HTTPStatus

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..wire.errors import InvalidRequest, TooLarge, TurnlogError
from ..wire.limits import ARRIVAL_BYTES, ARRIVAL_SECONDS, HEADER_BYTES, PIPELINED_REQUESTS, size_text

_LAST_READ_SECONDS = 0.5  # less than the server waits for connections when it stops
_REFUSAL = (
    b"HTTP/1.1 %d %b\r\ncontent-type: application/json\r\ncontent-length: %d\r\n"
    b"cache-control: no-store\r\nx-content-type-options: nosniff\r\nconnection: close\r\n\r\n%b"
)


class Connection(HttpToolsProtocol):
    _timer: asyncio.TimerHandle
    _arrived = 0  # bytes since the last look
    _unfinished = 0  # bytes of headers, or of a chunked body's trailers, that have not ended yet

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._arrived += len(data)
        self._unfinished += len(data)
        super().data_received(data)
        if self._unfinished > HEADER_BYTES:
            self._refuse(TooLarge(f"The address and headers are over {size_text(HEADER_BYTES)}. Send less."))
        elif len(self.pipeline) > PIPELINED_REQUESTS:
            self.transport.abort()  # a refusal would be taken for the reply to the first of them

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._unfinished = 0

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        if self._unfinished <= HEADER_BYTES:
            self._refuse(InvalidRequest("The request is not valid HTTP/1.1. Check the client, and use http://."))

    def shutdown(self) -> None:
        """uvicorn would cancel a reply that nobody reads, and log that as a crash."""
        super().shutdown()
        self._timer.cancel()
        self._timer = self.loop.call_later(_LAST_READ_SECONDS, self._drop_if_stalled)

    def _drop_if_stalled(self) -> None:
        if self.flow.write_paused:
            self.transport.abort()

    def _awaited(self) -> object:
        """Tells one wait for the client from the next. None while it is the daemon's turn."""
        if self.cycle is None or self.cycle.response_complete:
            return self.cycle, "headers"
        return (self.cycle, "body") if self.cycle.more_body and not self.flow.read_paused else None

    def _look_later(self) -> None:
        self._arrived = 0
        self._timer = self.loop.call_later(ARRIVAL_SECONDS, self._look, self._awaited())

    def _look(self, awaited: object) -> None:
        if awaited is None or awaited != self._awaited() or self._arrived >= ARRIVAL_BYTES:
            self._look_later()
        elif self._unfinished or (self.cycle and not self.cycle.response_complete):
            least = f"{size_text(ARRIVAL_BYTES)} in {ARRIVAL_SECONDS} s"
            self._refuse(InvalidRequest(f"The request came more slowly than {least}. Send it again."))
        else:
            self.transport.close()  # a browser would take a refusal for the reply to its next request

    def _refuse(self, error: TurnlogError) -> None:
        replying = self.pipeline or (self.cycle and self.cycle.response_started and not self.cycle.response_complete)
        if not replying and not self.transport.is_closing():
            body = msgspec.json.encode({"error": str(error), "code": error.code})
            self.transport.write(_REFUSAL % (error.status, HTTPStatus(error.status).phrase.encode(), len(body), body))
        self.transport.abort()  # `close` would wait for a client that does not read
