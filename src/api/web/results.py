"""A Team's results, and one result with its preview."""

from contextlib import suppress

from litestar import Response, get

from ...projections import quota
from ...projections import results as result_view
from ...services.agents import teams
from ...services.results import previews, taking
from ...services.signing import keys
from ...wire.base import Page
from ...wire.errors import NotFound
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import AgentFilter, ApiRequest, Id, Offset
from . import thread
from .frame import framing
from .preview import preview_of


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
    preview = await preview_of(store.home, store.read_in_thread(previews.of_result, store.home, id))
    if not (preview.problem or request.is_head):
        await taking.note(store, request.actor, result.id, "preview")
    return frame.show("result.html", result=result, preview=preview, thread=source)


@get("/key.pem", opt=READ | FOR_AGENTS)
async def key_file(request: ApiRequest) -> Response[str]:
    pem, headers = (await keys.in_use(request.store)).public.pem(), {"Content-Disposition": "attachment"}
    return Response(pem, media_type="application/x-pem-file", headers=headers)
