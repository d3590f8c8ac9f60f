from functools import partial

from litestar import delete, get, patch, post
from litestar.params import JSONBody

from ...services.agents import agents
from ...services.lifecycle import deleting
from ...wire.agents import AgentChanges, AgentList, AgentReply, NewAgent
from ...wire.base import Deleted, Page
from ...wire.limits import PAGE_DEFAULT
from ..access import OWNER, READ
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentName, ApiRequest, Limit, Offset, TeamFilter


@post("/api/agents", opt=OWNER)
async def create_agent(request: ApiRequest, data: JSONBody[NewAgent]) -> AgentReply:
    """Add an Agent to a Team."""
    return AgentReply(await request.store.write(request.actor, agents.create, data))


@get("/api/agents", opt=READ | FOR_AGENTS)
async def list_agents(
    request: ApiRequest, team_id: TeamFilter = None, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> AgentList:
    """The Agents, newest first."""
    return request.store.read(
        partial(agents.page, with_keys=_is_owner(request)), team_id or None, Page(limit, offset), request.auth.bounds
    )


@get(AGENT, opt=READ | FOR_AGENTS)
async def get_agent(request: ApiRequest, agent: AgentName) -> AgentReply:
    """One Agent. Only the owner sees its command, and its MCP servers' commands and addresses."""
    return AgentReply(request.store.read(partial(agents.get, with_keys=_is_owner(request)), request.agent_id(agent)))


@patch(AGENT, opt=OWNER)
async def update_agent(request: ApiRequest, agent: AgentName, data: JSONBody[AgentChanges]) -> AgentReply:
    """Change an Agent's settings. `teamId` moves it."""
    return AgentReply(await request.store.write(request.actor, agents.update, request.agent_id(agent), data))


@delete(AGENT, opt=OWNER, status_code=200)
async def delete_agent(request: ApiRequest, agent: AgentName) -> Deleted:
    """Delete an Agent and erase its conversations. Its released results stay."""
    await request.store.erase(request.actor, deleting.delete_agent, request.agent_id(agent))
    return Deleted()


def _is_owner(request: ApiRequest) -> bool:
    return request.auth.rights == "owner"
