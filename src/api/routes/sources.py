from litestar import delete, get, post
from litestar.params import JSONBody

from ...services.agents import sources
from ...wire.base import Deleted, Page
from ...wire.limits import PAGE_DEFAULT
from ...wire.sources import NewSource, SourceList, SourceReply
from ..access import OWNER, READ
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentName, ApiRequest, Id, Limit, Offset


@post(f"{AGENT}/sources", opt=OWNER)
async def add_source(request: ApiRequest, agent: AgentName, data: JSONBody[NewSource]) -> SourceReply:
    """Let an Agent read a database."""
    return SourceReply(await request.store.write(request.actor, sources.add, request.agent_id(agent), data))


@get(f"{AGENT}/sources", opt=READ | FOR_AGENTS)
async def list_sources(
    request: ApiRequest, agent: AgentName, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> SourceList:
    """An Agent's sources, newest first."""
    return sources.page(request.store.db, request.store.home, request.agent_id(agent), Page(limit, offset))


@delete(AGENT + "/sources/{id:str}", opt=OWNER, status_code=200)
async def remove_source(request: ApiRequest, agent: AgentName, id: Id) -> Deleted:
    """Take a source away, by its id or name. The database itself is not touched."""
    await request.store.write(request.actor, sources.remove, request.agent_id(agent), id)
    return Deleted()
