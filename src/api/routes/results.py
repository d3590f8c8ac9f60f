from litestar import delete, get
from litestar.response import Stream

from ...projections import results as receipts
from ...services import results
from ...wire.base import Deleted, Page
from ...wire.limits import PAGE_DEFAULT
from ...wire.results import ResultList, ResultReply
from .. import streams
from ..access import READ, WRITE
from ..call import AgentFilter, Call, Id, Limit, Offset, TeamFilter


@get("/api/results", opt=READ)
async def list_results(
    request: Call,
    team_id: TeamFilter = None,
    agent_id: AgentFilter = None,
    limit: Limit = PAGE_DEFAULT,
    offset: Offset = 0,
) -> ResultList:
    """The results that are released and not deleted, newest first."""
    return request.store.read(receipts.page, team_id or None, request.agent_filter(agent_id), Page(limit, offset))


@get("/api/results/{id:str}", opt=READ)
async def get_result(request: Call, id: Id) -> ResultReply:
    """A result's receipt, also once it is deleted."""
    return ResultReply(receipts.get(request.store.db, id.lower()))


@get("/api/results/{id:str}/download", opt=READ, media_type="*/*")
async def download_result(request: Call, id: Id) -> Stream:
    """A result's bytes, checked against its receipt before the first is sent."""
    return streams.attachment(*await request.store.read_in_thread(results.download, request.store.home, id.lower()))


@delete("/api/results/{id:str}", opt=WRITE, status_code=200)
async def delete_result(request: Call, id: Id) -> Deleted:
    """Erase a result's bytes and keep its receipt."""
    await request.store.write(request.actor, results.delete, id.lower())
    return Deleted()
