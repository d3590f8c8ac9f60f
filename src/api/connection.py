"""One client's connection. uvicorn alone would wait for a request for ever, and keep all that it is sent."""

import asyncio
import socket
from contextlib import suppress
from http import HTTPStatus
from itertools import chain

import httptools
import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..wire.errors import InvalidRequest, TooLarge, TurnlogError
from ..wire.limits import (
    ARRIVAL_BYTES,
    ARRIVAL_SECONDS,
    HEADER_BYTES,
    KIB,
    PIPELINED_REQUESTS,
    UNREAD_BYTES,
    UNREAD_FILE_PERIODS,
    size_text,
)

_LAST_READ_SECONDS = 0.5  # less than the server waits for connections when it stops
# The system would take megabytes for a client that has stopped reading, and the daemon would work to fill them.
_KERNEL_BYTES = 128 * KIB
_REFUSAL = (
    b"HTTP/1.1 %d %b\r\ncontent-type: application/json\r\ncontent-length: %d\r\n"
    b"cache-control: no-store\r\nx-content-type-options: nosniff\r\nconnection: close\r\n\r\n%b"
)
_TOO_LONG = f"The address and headers are over {size_text(HEADER_BYTES)}. Send less."
_NO_HTTP = "The request is not valid HTTP/1.1. Check the client, and use http://."


class Connection(HttpToolsProtocol):
    _timer: asyncio.TimerHandle
    _arrived_bytes = 0  # bytes since the last check
    _unfinished_bytes = 0  # bytes of headers, or of a chunked body's trailers, that have not ended yet
    _unsent: tuple[int, int] = (0, 0)  # at the last check: bytes in the buffer, and bytes of a reply still to come
    _unread_checks = 0  # in a row, at which the client had taken nothing
    _keep_alive = True
    _fault: TurnlogError | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        with suppress(OSError):  # not every kernel has it, and the client may be gone already
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _KERNEL_BYTES)
        self._schedule_progress_check()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._arrived_bytes += len(data)
        self._unfinished_bytes += len(data)
        self._unset_keepalive_if_required()
        self._parse(memoryview(data))
        if self._unfinished_bytes > HEADER_BYTES:
            self._refuse(TooLarge(_TOO_LONG))
        elif len(self.pipeline) > PIPELINED_REQUESTS:
            self.transport.abort()  # a refusal would be taken for the reply to the first of them

    def on_headers_complete(self) -> None:
        if fault := self._fault_in_headers():
            self._fault = fault
            raise fault  # it stops the parser, and `_parse` then refuses the request
        if self.parser.should_upgrade():
            return  # `_parse` reads it again
        super().on_headers_complete()
        self._unfinished_bytes = 0
        # Hanging up on a body that is still coming would lose an early refusal, so that waits for the body's end.
        self._keep_alive, self.cycle.keep_alive = self.cycle.keep_alive, True

    def on_body(self, body: bytes) -> None:
        self._unfinished_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        super().on_message_complete()
        self.cycle.keep_alive &= self._keep_alive
        if self.cycle.response_complete and not self.cycle.keep_alive:
            self.transport.close()

    def shutdown(self) -> None:
        """uvicorn would cancel a reply that nobody reads, and log that as a crash."""
        super().shutdown()
        self._timer.cancel()
        self._timer = self.loop.call_later(_LAST_READ_SECONDS, self._drop_if_stalled)

    def _parse(self, data: memoryview) -> None:
        try:
            while len(self.pipeline) <= PIPELINED_REQUESTS:
                try:
                    return self.parser.feed_data(data)
                except httptools.HttpParserUpgrade as stopped:
                    data = data[stopped.args[0] :]
                    self._decline_upgrade()
        except httptools.HttpParserError:
            if self._fault or self._unfinished_bytes <= HEADER_BYTES:
                self._refuse(self._fault or InvalidRequest(_NO_HTTP))

    def _decline_upgrade(self) -> None:
        """httptools skips the body of a request that offers an upgrade, so a new parser gets it without the offer."""
        start = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = [b"%b:%b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets its own
        self.parser.feed_data(b"\r\n".join([start, *headers, b"", b""]))

    def _fault_in_headers(self) -> TurnlogError | None:
        if self._unfinished_bytes > HEADER_BYTES and len(self.url) + sum(map(len, chain(*self.headers))) > HEADER_BYTES:
            return TooLarge(_TOO_LONG)
        if self.parser.should_upgrade() and b"upgrade" not in dict(self.headers):  # CONNECT, which is for proxies
            return InvalidRequest(_NO_HTTP)
        return None

    def _drop_if_stalled(self) -> None:
        if self.flow.write_paused:
            self.transport.abort()

    def _current_wait(self) -> object:
        """A value that tells one wait for the client from the next, or None while it is the daemon's turn."""
        if self.cycle is None or self.cycle.response_complete:
            return self.cycle, "headers" if self._unfinished_bytes else "request"
        return (self.cycle, "body") if self.cycle.more_body and not self.flow.read_paused else None

    def _schedule_progress_check(self) -> None:
        self._arrived_bytes = 0
        self._timer = self.loop.call_later(ARRIVAL_SECONDS, self._check_progress, self._current_wait())

    def _check_progress(self, awaited: object) -> None:
        stalled = awaited is not None and awaited == self._current_wait() and self._arrived_bytes < ARRIVAL_BYTES
        self._schedule_progress_check()
        if self._is_left_unread():
            self.transport.abort()
        elif not stalled or self.transport.is_closing():
            return
        elif self._unfinished_bytes or (self.cycle and not self.cycle.response_complete):
            least = f"{size_text(ARRIVAL_BYTES)} in {ARRIVAL_SECONDS} s"
            self._refuse(InvalidRequest(f"The request came more slowly than {least}. Send it again."))
        else:
            self.transport.close()  # a browser would take a refusal for the reply to its next request

    def _is_left_unread(self) -> bool:
        """Whether a client that has stopped reading holds much memory, or a file. A live stream holds neither."""
        buffered, to_come = self.transport.get_write_buffer_size(), self.cycle and self.cycle.expected_content_length
        before, self._unsent = self._unsent, (buffered, to_come or 0)
        self._unread_checks = self._unread_checks + 1 if buffered and before == self._unsent else 0
        if buffered > UNREAD_BYTES:
            return self._unread_checks > 0
        return bool(to_come) and self._unread_checks >= UNREAD_FILE_PERIODS

    def _refuse(self, error: TurnlogError) -> None:
        replying = self.pipeline or (self.cycle and self.cycle.response_started and not self.cycle.response_complete)
        if not replying and not self.transport.is_closing():
            body = msgspec.json.encode({"error": str(error), "code": error.code})
            self.transport.write(_REFUSAL % (error.status, HTTPStatus(error.status).phrase.encode(), len(body), body))
        self.transport.abort()  # `close` would wait for a client that does not read
