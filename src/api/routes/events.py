import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from litestar import get
from litestar.params import HeaderParameter, QueryParameter
from litestar.response import Stream

from ...events.catalog import EVENTS, type_of
from ...services.audit import events
from ...services.maintenance import log_export
from ...storage import log
from ...storage.blobs import CHUNK_BYTES
from ...wire.base import MAX_INTEGER
from ...wire.errors import Unauthorized
from ...wire.events import EventPage, LoggedEvent
from ...wire.limits import EVENT_PAGE_DEFAULT, EVENT_PAGE_MAX
from ...wire.lines import json_line
from .. import streams
from ..access import READ, require_rights
from ..bounds import FOR_AGENTS
from ..errors import as_turnlog_error
from ..request import ApiRequest, Offset

StreamFilter = Annotated[str | None, QueryParameter(description="A stream's whole name, such as `agent:assistant`")]
TypeFilter = Annotated[
    str | None, QueryParameter(name="type", description="A type (`result.released`) or a family (`approval`)")
]


@get("/api/events", opt=READ | FOR_AGENTS)
async def list_events(
    request: ApiRequest,
    after: Offset = 0,
    limit: Annotated[int, QueryParameter(ge=1, le=EVENT_PAGE_MAX)] = EVENT_PAGE_DEFAULT,
    stream: StreamFilter = None,
    event_type: TypeFilter = None,
) -> EventPage:
    """The events after a position, oldest first."""
    return await request.store.read_in_thread(
        events.page_within, request.auth.bounds, after, limit, stream or None, event_type or None
    )


@get("/api/events/stream", opt=READ | FOR_AGENTS, media_type=streams.SSE)
async def stream_events(
    request: ApiRequest,
    after: Annotated[int | None, QueryParameter(ge=0, le=MAX_INTEGER)] = None,
    stream: StreamFilter = None,
    event_type: TypeFilter = None,
    last_id: Annotated[int | None, HeaderParameter(name="Last-Event-ID", ge=0, le=MAX_INTEGER)] = None,
) -> Stream:
    """Events as they happen, as server-sent events: from `Last-Event-ID`, else from `after`, else from now."""
    store = request.store
    start = next(position for position in (last_id, after, log.head(store.db)[0]) if position is not None)
    types = set(map(type_of, events.topics_named(event_type) if event_type else EVENTS))
    bounds = request.auth.bounds

    def is_wanted(event: LoggedEvent) -> bool:
        is_asked_for = event.type in types and (not stream or event.stream == stream)
        return is_asked_for and events.is_within(store.db, bounds, event)

    async def follow(position: int) -> AsyncIterator[bytes]:
        yield b":\n\n"  # some clients and proxies show nothing until the body begins
        async for bunch in request.service.event_tail.follow(position):
            if request.service.stopping:
                return
            if frames := b"".join([frame for event, frame in bunch if is_wanted(event)]):
                yield frames

    return streams.live_reply(request, follow(start), streams.SSE)


@get("/api/events/export", opt=READ, media_type=streams.NDJSON)
async def export_events(
    request: ApiRequest,
    after: Offset = 0,
    content: Annotated[bool, QueryParameter(description="Add what the events cite. For the owner alone")] = False,
) -> Stream:
    """The log after a position, as `turnlog events export` writes it. After a failure, the last line is an error."""
    if content or await request.store.read_in_thread(log_export.holds_titles, after):
        require_rights(request, "owner")
    lines = await asyncio.to_thread(log_export.export, request.store.home, after, content=content)

    async def bunches() -> AsyncIterator[bytes]:
        failure = None
        while not failure:
            bunch, failure = await asyncio.to_thread(_bunch, lines)
            if not bunch:
                break
            yield bunch
        if failure:
            yield json_line(as_turnlog_error(request, failure).body())

    revoked = Unauthorized("The token was revoked, so the export is not whole.")
    return streams.live_reply(request, bunches(), streams.NDJSON, json_line(revoked.body()))


def _bunch(lines: Iterator[bytes]) -> tuple[bytes, Exception | None]:
    """The next lines, and what ended them early."""
    bunch = bytearray()
    try:
        while len(bunch) < CHUNK_BYTES and (line := next(lines, None)):
            bunch += line
    except Exception as error:
        return bytes(bunch), error
    return bytes(bunch), None
