from litestar import Response, delete, get
from litestar.response import Stream

from ...projections import quota
from ...projections import results as result_view
from ...runtime.previews import as_sent
from ...services.results import previews, results, taking
from ...wire.base import Deleted, Page
from ...wire.limits import PAGE_DEFAULT
from ...wire.results import Quota, ResultList, ResultReply, ResultSource
from .. import bounds, streams
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS, FOR_USERS
from ..request import AgentFilter, ApiRequest, Id, Limit, Offset, TeamFilter


@get("/api/results", opt=READ | FOR_USERS)
async def list_results(
    request: ApiRequest,
    team_id: TeamFilter = None,
    agent_id: AgentFilter = None,
    limit: Limit = PAGE_DEFAULT,
    offset: Offset = 0,
) -> ResultList:
    """The results that are released and not deleted, newest first."""
    return (await request.swept()).read(
        result_view.page, team_id or None, agent_id or None, Page(limit, offset), request.auth.bounds
    )


@get("/api/results/{id:str}", opt=READ | FOR_USERS)
async def get_result(request: ApiRequest, id: Id) -> ResultReply:
    """A result's receipt, also once it is deleted."""
    return ResultReply(result_view.get((await request.swept()).db, id))


@get("/api/results/{id:str}/download", opt=READ | FOR_USERS, media_type="*/*")
async def download_result(request: ApiRequest, id: Id) -> Stream:
    """A result's bytes, checked against its receipt before the first is sent."""
    store = await request.swept()
    reply = streams.result_reply(request, *await store.read_in_thread(results.download, store.home, id))
    if not request.is_head:
        await taking.note(store, request.actor, id, "download")
    return reply


@get("/api/results/{id:str}/preview", opt=READ | FOR_USERS, media_type="*/*")
async def preview_result(request: ApiRequest, id: Id) -> Stream:
    """A result as UTF-8 text or as an image, if it is one. A workbook comes as the start of its sheets, in text."""
    store = await request.swept()
    result, file, media_type = await store.read_in_thread(previews.of_result, store.home, id)
    reply = streams.result_reply(request, result, await as_sent(store.home, result, file), media_type)
    if not request.is_head:
        await taking.note(store, request.actor, id, "preview")
    return reply


@get("/api/results/{id:str}/source", opt=READ | FOR_AGENTS)
async def get_result_source(request: ApiRequest, id: Id) -> Response[ResultSource]:
    """The very conversation that made a result."""
    store = await request.swept()
    bounds.require(request, "agents", result_view.get(store.db, id).agent_id)  # it may have moved to another Team
    return streams.json_reply(request, await store.read_in_thread(results.source, store.home, id))


@get("/api/quota", opt=READ)
async def get_quota(request: ApiRequest) -> Quota:
    """How many bytes of files the home keeps, and may keep."""
    store = await request.swept()
    return quota.get(store.db, store.home.settings.quota_bytes)


@delete("/api/results/{id:str}", opt=WRITE | FOR_AGENTS, status_code=200)
async def delete_result(request: ApiRequest, id: Id) -> Deleted:
    """Erase a result's bytes and keep its receipt."""
    await (await request.swept()).erase(request.actor, results.delete, id)
    return Deleted()
