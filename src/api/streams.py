"""Replies that are sent piece by piece."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import IO, Any
from urllib.parse import quote

from litestar.response import Stream

from ..runtime.turns.feed import Feed
from ..storage.blobs import CHUNK_BYTES
from ..wire.errors import TurnlogError
from ..wire.limits import HEARTBEAT_SECONDS
from ..wire.lines import json_line
from ..wire.results import Result
from .request import ApiRequest

NDJSON = "application/x-ndjson"
SSE = "text/event-stream"


def live_reply(request: ApiRequest, pieces: AsyncIterator[bytes], media_type: str) -> Stream:
    heartbeat = b":\n\n" if media_type == SSE else b"\n"
    # The header tells nginx not to buffer.
    return Stream(
        [] if request.is_head else _with_heartbeats(pieces, heartbeat, request.service.revoked[request.actor]),
        media_type=media_type,
        status_code=200,
        headers={"X-Accel-Buffering": "no"},
    )


def frames_reply(request: ApiRequest, feed: Feed) -> Stream:
    async def lines() -> AsyncIterator[bytes]:
        # The status has been sent, so all that can be done about an error is to end without a `done` frame.
        with suppress(TurnlogError):
            async for fresh in feed.follow():
                yield b"".join(map(json_line, fresh))

    return live_reply(request, lines(), NDJSON)


def result_reply(request: ApiRequest, result: Result, file: IO[bytes], preview_type: str | None = None) -> Stream:
    """A download, or else a preview of the given type."""
    return file_reply(
        request, file, result.name, preview_type or result.mime_type, "inline" if preview_type else "attachment"
    )


def file_reply(
    request: ApiRequest, file: IO[bytes], name: str, media_type: str, disposition: str = "attachment"
) -> Stream:
    revoked, size = request.service.revoked[request.actor], file.seek(0, os.SEEK_END)
    file.seek(0)

    async def chunks() -> AsyncIterator[bytes]:
        with file:
            while not request.is_head and not revoked.is_set() and (chunk := file.read(CHUNK_BYTES)):
                yield chunk
                await asyncio.sleep(0)  # a fast client must not keep the loop to itself

    plain = re.sub(r"[^\w. -]", "_", name, flags=re.ASCII)
    headers = {
        "Content-Type": media_type,
        "Content-Length": str(size),
        "Content-Disposition": f"{disposition}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return Stream(chunks(), media_type=media_type, headers=headers)


async def _with_heartbeats(
    pieces: AsyncIterator[bytes], heartbeat: bytes, revoked: asyncio.Event
) -> AsyncIterator[bytes]:
    ended: asyncio.Future[Any] = asyncio.ensure_future(revoked.wait())
    coming = asyncio.ensure_future(anext(pieces, None))
    try:
        while True:
            await asyncio.wait([coming, ended], timeout=HEARTBEAT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            piece = coming.result() if coming.done() else heartbeat
            if piece is None or revoked.is_set():
                return
            if coming.done():
                coming = asyncio.ensure_future(anext(pieces, None))
            yield piece
    finally:
        coming.cancel()
        ended.cancel()
