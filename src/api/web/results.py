"""A Team's results, and one result with its preview."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from litestar import Response, get
from markupsafe import Markup

from ...projections import quota
from ...projections import results as result_view
from ...runtime.previews import tables_in
from ...services.agents import teams
from ...services.results import previews, taking
from ...services.signing import keys
from ...services.store import Store
from ...wire.base import Page
from ...wire.documents import ShownTables
from ...wire.errors import IntegrityFailed, NotFound, PreviewUnsupported, ResultDeleted
from ...wire.results import Result
from ...wire.text_files import decode_text
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import AgentFilter, ApiRequest, Id, Offset
from . import thread
from .frame import framing
from .rendering import markdown


class Preview(NamedTuple):
    """Text, which may be `formatted` too, tables, the reason why there is none, or else an image."""

    text: str | None = None
    shown: ShownTables | None = None
    problem: str | None = None
    formatted: Markup | None = None


@get("/teams/{id:str}/results", opt=READ | FOR_AGENTS)
async def results_page(request: ApiRequest, id: Id, agent_id: AgentFilter = None, offset: Offset = 0) -> Response[str]:
    frame, store, producer = await framing(request), request.store, agent_id or None
    return frame.show(
        "results.html",
        team=teams.get(store.db, store.home, id),
        producer=producer,
        listed=store.read(result_view.page, id, producer, Page(offset=offset), request.auth.bounds),
        quota=None if frame.is_limited else quota.get(store.db, store.home.settings.quota_bytes),
    )


@get("/results/{id:str}", opt=READ | FOR_AGENTS)
async def result_page(request: ApiRequest, id: Id) -> Response[str]:
    frame, store = await framing(request), request.store
    result, source = result_view.get(store.db, id), None
    if result.agent_id in frame.agents and result_view.run_is_kept(store.db, result.id):
        with suppress(NotFound):
            source = await store.read_in_thread(thread.source_of, store.home, result)
    preview = await _preview(store, result)
    if not (preview.problem or request.is_head):
        await taking.note(store, request.actor, result.id, "preview")
    return frame.show("result.html", result=result, preview=preview, thread=source)


@get("/key.pem", opt=READ | FOR_AGENTS)
async def key_file(request: ApiRequest) -> Response[str]:
    pem, headers = (await keys.in_use(request.store)).public.pem(), {"Content-Disposition": "attachment"}
    return Response(pem, media_type="application/x-pem-file", headers=headers)


async def _preview(store: Store, result: Result) -> Preview:
    try:
        _, file, _ = await store.read_in_thread(previews.of_result, store.home, result.id)
        with file:
            if result.mime_type in previews.IMAGES:
                return Preview()
            if result.mime_type in previews.WORKBOOKS:
                return Preview(shown=await tables_in(store.home, result, file))
            if result.mime_type == "text/csv" and result.byte_length:
                with suppress(PreviewUnsupported):  # it is still text, also without the extra `files`
                    return Preview(shown=await tables_in(store.home, result, file))
            file.seek(0)
            text = await asyncio.to_thread(decode_text, file.read())
            if result.mime_type == "text/markdown":
                return Preview(text, formatted=await asyncio.to_thread(markdown, text))
            return Preview(text)
    except (PreviewUnsupported, ResultDeleted, IntegrityFailed) as error:
        return Preview(problem=str(error))
