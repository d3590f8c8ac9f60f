"""The audit page: a timeline, a chart, and the state at a position."""

import asyncio
from typing import Annotated

from litestar import Response, get
from litestar.params import QueryParameter

from ...services.audit import activity, state
from ...services.audit.moments import Moment
from ...services.audit.reading import Facts, read
from ...services.audit.sentences import Entry, entry
from ...storage import log
from ...storage.database import Db
from ...wire.base import MAX_INTEGER
from ..access import READ
from ..request import ApiRequest
from .frame import framing

PAGE_EVENTS = 40

Position = Annotated[int | None, QueryParameter(ge=0, le=MAX_INTEGER)]


@get("/audit", opt=READ)
async def audit_page(request: ApiRequest, at: Position = None, until: Position = None) -> Response[str]:
    frame, store = await framing(request), request.store
    last = min(next(position for position in (until, at, frame.position) if position is not None), frame.position)
    then = None if at is None else await asyncio.to_thread(state.at, store.home, Moment(at, is_position=True))
    return frame.show(
        "audit.html",
        entries=await store.read_in_thread(_timeline, last),
        days=await store.read_in_thread(activity.by_day, store.clock()),
        then=then,
        last=last,
        step=PAGE_EVENTS,
    )


def _timeline(db: Db, last: int) -> list[Entry]:
    facts, records = Facts(db), list(log.records(db, max(last - PAGE_EVENTS, 0), min(PAGE_EVENTS, last)))
    return [entry(facts, read(record)) for record in reversed(records)]
