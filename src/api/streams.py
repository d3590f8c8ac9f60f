"""Replies that are sent piece by piece."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from typing import IO, Any
from urllib.parse import quote

from litestar import MediaType, Response
from litestar.background_tasks import BackgroundTask
from litestar.response import Stream

from ..runtime.turns.feed import Feed
from ..storage.blobs import CHUNK_BYTES
from ..wire.errors import TurnlogError
from ..wire.limits import HEARTBEAT_SECONDS
from ..wire.lines import json_line
from ..wire.results import Result
from . import end_users, ranges
from .request import ApiRequest

NDJSON = "application/x-ndjson"
SSE = "text/event-stream"


def live_reply(request: ApiRequest, pieces: AsyncIterator[bytes], media_type: str, if_revoked: bytes = b"") -> Stream:
    heartbeat = b":\n\n" if media_type == SSE else b"\n"
    # The header tells nginx not to buffer.
    return Stream(
        []
        if request.is_head
        else _with_heartbeats(pieces, heartbeat, request.service.revoked[request.actor], if_revoked),
        media_type=media_type,
        status_code=200,
        headers={"X-Accel-Buffering": "no"},
    )


def frames_reply(request: ApiRequest, feed: Feed) -> Stream:
    async def lines() -> AsyncIterator[bytes]:
        # The status has been sent, so all that can be done about an error is to end without a `done` frame.
        with suppress(TurnlogError):
            async for fresh in feed.follow():
                yield b"".join(map(json_line, end_users.shown(fresh) if request.auth.bounds.user else fresh))

    return live_reply(request, lines(), NDJSON)


def result_reply(request: ApiRequest, result: Result, file: IO[bytes], preview_type: str | None = None) -> Stream:
    """A download, or else a preview of the given type."""
    if preview_type:
        return file_reply(request, file, result.name, preview_type, "inline")
    return file_reply(request, file, result.name, result.mime_type, etag=f'"{result.sha256}"')


def json_reply(request: ApiRequest, file: IO[bytes]) -> Response[Any]:
    """A reply that is already encoded, and may be long."""
    size = file.seek(0, os.SEEK_END)
    if size > CHUNK_BYTES:
        return _from_file(request, file, range(size), 200, MediaType.JSON, {"Content-Length": str(size)})
    with file:
        file.seek(0)
        return Response(file.read(), media_type=MediaType.JSON)


def file_reply(
    request: ApiRequest, file: IO[bytes], name: str, media_type: str, disposition: str = "attachment", etag: str = ""
) -> Stream:
    """Bytes that have an `etag` never change, so a client may ask for a part of them, or keep its own copy."""
    size = file.seek(0, os.SEEK_END)
    with ExitStack() as unsent:
        unsent.enter_context(file)
        if etag and ranges.is_known(request, etag):
            return Stream([], status_code=304, media_type=media_type, headers={"ETag": etag})
        part = ranges.part_asked(request, etag, size) if etag else None
        unsent.pop_all()

    plain = re.sub(r"[^\w. -]", "_", name, flags=re.ASCII)
    headers = {
        "Content-Type": media_type,
        "Content-Length": str(len(part) if part else size),
        "Content-Disposition": f"{disposition}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    if etag:
        headers |= {"ETag": etag, "Accept-Ranges": "bytes"}
    if part:
        headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{size}"
    return _from_file(request, file, part or range(size), 206 if part else 200, media_type, headers)


def _from_file(
    request: ApiRequest, file: IO[bytes], part: range, status: int, media_type: str, headers: dict[str, str]
) -> Stream:
    closing = BackgroundTask(_close, file)  # after a hang-up, the chunks are left to the garbage collector
    chunks = _chunks(request, file, part)
    return Stream(chunks, status_code=status, media_type=media_type, headers=headers, background=closing)


async def _close(file: IO[bytes]) -> None:
    file.close()


async def _chunks(request: ApiRequest, file: IO[bytes], part: range) -> AsyncIterator[bytes]:
    revoked = request.service.revoked[request.actor]
    with file:
        file.seek(part.start)
        for start in part[::CHUNK_BYTES]:
            if request.is_head or revoked.is_set():
                return
            yield file.read(min(CHUNK_BYTES, part.stop - start))
            await asyncio.sleep(0)  # a fast client must not keep the loop to itself


async def _with_heartbeats(
    pieces: AsyncIterator[bytes], heartbeat: bytes, revoked: asyncio.Event, if_revoked: bytes
) -> AsyncIterator[bytes]:
    ended: asyncio.Future[Any] = asyncio.ensure_future(revoked.wait())
    coming = asyncio.ensure_future(anext(pieces, None))
    try:
        while True:
            await asyncio.wait([coming, ended], timeout=HEARTBEAT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            piece = coming.result() if coming.done() else heartbeat
            if piece is None:
                return
            if revoked.is_set():
                yield if_revoked
                return
            if coming.done():
                coming = asyncio.ensure_future(anext(pieces, None))
            yield piece
    finally:
        coming.cancel()
        ended.cancel()
