"""The audit page: a timeline with its filters, a chart, the state at a position or time, and a period's report."""

import asyncio
from io import BytesIO
from typing import Annotated

from litestar import Response, get
from litestar.params import FromQuery, QueryParameter

from ...services import moments
from ...services.audit import activity, events, state, timeline
from ...services.audit_report import contents, formats
from ...storage.home import Home
from ...wire.base import MAX_INTEGER
from ...wire.errors import InvalidRequest, NotFound
from ..access import READ
from ..request import ApiRequest
from .frame import Text, framing
from .rendering import page

PAGE_EVENTS = 40


@get("/audit", opt=READ)
async def audit_page(
    request: ApiRequest,
    agent: Text = "",
    conversation: Text = "",
    result: Text = "",
    type: Text = "",
    since: Text = "",
    until: Text = "",
    at: Text = "",
    before: Annotated[int, QueryParameter(ge=1, le=MAX_INTEGER)] = MAX_INTEGER,
) -> Response[str]:
    frame, store, now = await framing(request), request.store, request.store.clock()
    typed = {"agent": agent, "conversation": conversation, "result": result, "type": type}
    typed |= {"since": since, "until": until, "at": at}
    given = {name: text.strip() for name, text in typed.items() if text.strip()}
    then, found, problem = None, [], None
    try:
        wanted = timeline.Filter(
            given.get("agent"),
            given.get("conversation"),
            given.get("result"),
            given.get("type"),
            *moments.period(given.get("since"), given.get("until"), now),
        )
        if "at" in given:
            moment = moments.parse(at, now, end=True)
            then = await asyncio.to_thread(state.at, store.home, moment, for_owner=frame.is_owner)
        last = min(then.state.position if then else frame.position, before - 1)
        found = await store.read_in_thread(timeline.newest, wanted, PAGE_EVENTS + 1, last)
    except (InvalidRequest, NotFound) as error:  # shown beside the form, so that what was typed can be put right
        problem = error
    return page(
        "audit.html",
        problem.status if problem else 200,
        frame=frame,
        given=given,
        problem=problem,
        families=events.families(),
        entries=found[:PAGE_EVENTS],
        has_older=len(found) > PAGE_EVENTS,
        has_newer=before <= frame.position,
        days=await store.read_in_thread(activity.by_day, now),
        then=then,
    )


@get("/audit/report", opt=READ)
async def audit_report(
    request: ApiRequest, since: Text = "", until: Text = "", format: FromQuery[formats.Format] = "html"
) -> Response[bytes]:
    store = request.store
    body = await asyncio.to_thread(
        _report, store.home, since.strip() or None, until.strip() or None, store.clock(), format
    )
    headers = {
        "Content-Security-Policy": f"{formats.CONTENT_POLICY}; frame-ancestors 'none'",
        "Content-Disposition": f'{"inline" if format == "html" else "attachment"}; filename="audit-report.{format}"',
    }
    return Response(body, media_type=f"text/{format}", headers=headers)


def _report(home: Home, since: str | None, until: str | None, now: int, format: formats.Format) -> bytes:
    file = BytesIO()
    formats.write(contents.gather(home, since, until, now), format, file)
    return file.getvalue()
