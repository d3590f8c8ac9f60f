"""Replies that are sent piece by piece."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import IO
from urllib.parse import quote

from litestar.response import Stream

from ..runtime.feed import Feed
from ..storage.blobs import CHUNK_BYTES
from ..wire.errors import TurnlogError
from ..wire.limits import HEARTBEAT_SECONDS
from ..wire.lines import json_line
from ..wire.results import Result

NDJSON = "application/x-ndjson"
SSE = "text/event-stream"


def live(pieces: AsyncIterator[bytes], media_type: str) -> Stream:
    heartbeat = b":\n\n" if media_type == SSE else b"\n"
    # The header tells nginx not to buffer.
    return Stream(
        _beating(pieces, heartbeat), media_type=media_type, status_code=200, headers={"X-Accel-Buffering": "no"}
    )


def frames(feed: Feed) -> Stream:
    async def lines() -> AsyncIterator[bytes]:
        # The status has been sent, so all that can be done about an error is to end without a `done` frame.
        with suppress(TurnlogError):
            async for fresh in feed.follow():
                yield b"".join(map(json_line, fresh))

    return live(lines(), NDJSON)


def attachment(result: Result, file: IO[bytes]) -> Stream:
    async def chunks() -> AsyncIterator[bytes]:
        with file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
                await asyncio.sleep(0)  # a fast client must not keep the loop to itself

    plain = re.sub(r"[^\w. -]", "_", result.name, flags=re.ASCII)
    headers = {
        "Content-Type": result.mime_type,
        "Content-Length": str(result.byte_length),
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(result.name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return Stream(chunks(), media_type=result.mime_type, headers=headers)


async def _beating(pieces: AsyncIterator[bytes], heartbeat: bytes) -> AsyncIterator[bytes]:
    while True:
        coming = asyncio.ensure_future(anext(pieces, None))
        try:
            while not (await asyncio.wait([coming], timeout=HEARTBEAT_SECONDS))[0]:
                yield heartbeat
        finally:
            coming.cancel()
        if (piece := coming.result()) is None:
            return
        yield piece
