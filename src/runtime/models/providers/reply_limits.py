"""Limits on one reply. Its bytes are counted as they arrive, so that what is too large is never parsed."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from contextvars import ContextVar

import httpx2

from ....wire.limits import KIB, MIB, size_text

REPLY_BYTES = 2 * MIB  # of text, thinking and tool arguments
REPLY_CALLS = 128
REPLY_PARTS = 1024
EVENT_BYTES = 8 * MIB  # the last event of the Responses API repeats the whole reply, as JSON
STREAM_BYTES = 64 * MIB  # a token comes wrapped in some 300 bytes
SLICE_BYTES = 16 * KIB  # parsed before other work gets a turn

_EVENT_END = re.compile(rb"\n\r?\n|\r\r")
_DONE = re.compile(rb"[\r\n]data: ?\[DONE\]")
_OVERLAP_BYTES = 16  # a mark can be split between two slices

_meter: ContextVar["Meter"] = ContextVar("meter")


class Meter:
    """What has arrived of one reply."""

    def __init__(self) -> None:
        self.stream_bytes = 0
        self.saw_done = False
        self.excess: str | None = None  # kept here, because an SDK may wrap what is raised under it
        self._tail = b"\n"
        self._event_bytes = self._event_calls = self._reply_bytes = self._calls = self._parts = 0

    def count_bytes(self, data: bytes) -> None:
        recent = self._tail + data
        self._tail = recent[-_OVERLAP_BYTES:]
        self.saw_done = self.saw_done or bool(_DONE.search(recent))
        self.stream_bytes += len(data)
        self._event_bytes += len(data)
        self._event_calls += data.count(b'"arguments"')
        self._require(self.stream_bytes <= STREAM_BYTES, f"{size_text(STREAM_BYTES)} in one stream")
        self._require(self._event_bytes <= EVENT_BYTES, f"{size_text(EVENT_BYTES)} in one piece")
        # A rough count, with room to spare: `count_part` has the exact one.
        self._require(self._event_calls <= 4 * REPLY_CALLS, f"{REPLY_CALLS} tool calls in one reply")
        if _EVENT_END.search(recent[-len(data) - 2 :]):
            self._event_bytes = self._event_calls = 0

    def count_part(self, is_call: bool) -> None:
        self._parts += 1
        self._calls += is_call
        self._require(self._calls <= REPLY_CALLS, f"{REPLY_CALLS} tool calls in one reply")
        self._require(self._parts <= REPLY_PARTS, f"{REPLY_PARTS} parts in one reply")

    def count_content(self, text: str) -> None:
        self._reply_bytes += len(text.encode(errors="replace"))
        self._require(self._reply_bytes <= REPLY_BYTES, f"{size_text(REPLY_BYTES)} in one reply")

    def _require(self, within: bool, limit: str) -> None:
        if not within:
            self.excess = limit
            raise OverflowError(limit)


@contextmanager
def metering(meter: Meter) -> Iterator[None]:
    """Clients are shared between runs, so a response finds its meter through the task that asked for it."""
    token = _meter.set(meter)
    try:
        yield
    finally:
        _meter.reset(token)


def meter_responses(http: httpx2.AsyncClient) -> None:
    if _meter_response not in http.event_hooks["response"]:
        http.event_hooks["response"].append(_meter_response)


async def _meter_response(response: httpx2.Response) -> None:
    if meter := _meter.get(None):
        # Unpacked first, or a small compressed body could hide a huge one.
        packed = httpx2.Response(
            response.status_code, headers=response.headers, stream=response.stream, request=response.request
        )
        response.headers.pop("content-encoding", None)
        response.stream = _MeteredStream(packed, meter)


class _MeteredStream(httpx2.AsyncByteStream):
    def __init__(self, packed: httpx2.Response, meter: Meter) -> None:
        self._packed, self._meter = packed, meter
        self._slices = self._read()

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        """No generator: the SDK stops at `[DONE]` and then reads on, so that the connection can be used again."""
        return await anext(self._slices)

    async def _read(self) -> AsyncGenerator[bytes, None]:
        async with aclosing(self._packed.aiter_bytes()) as chunks:
            async for chunk in chunks:
                for start in range(0, len(chunk), SLICE_BYTES):
                    self._meter.count_bytes(data := chunk[start : start + SLICE_BYTES])
                    yield data
                    await asyncio.sleep(0)

    async def aclose(self) -> None:
        await self._slices.aclose()
        await self._packed.aclose()
