from litestar import delete, get, post, put
from litestar.params import JSONBody

from ...services.agents import policies, teams
from ...services.lifecycle import deleting
from ...wire.base import Deleted, Page
from ...wire.limits import PAGE_DEFAULT
from ...wire.policy import NewPolicy, Policy
from ...wire.teams import NewTeam, TeamList, TeamReply
from ..access import OWNER, READ
from ..bounds import FOR_AGENTS
from ..request import ApiRequest, Id, Limit, Offset


@post("/api/teams", opt=OWNER)
async def create_team(request: ApiRequest, data: JSONBody[NewTeam]) -> TeamReply:
    """Make a Team. `link` makes an existing folder its workspace."""
    return TeamReply(await request.store.write(request.actor, teams.create, data))


@get("/api/teams", opt=READ | FOR_AGENTS)
async def list_teams(request: ApiRequest, limit: Limit = PAGE_DEFAULT, offset: Offset = 0) -> TeamList:
    """The Teams, newest first."""
    return request.store.read(teams.page, request.store.home, Page(limit, offset), request.auth.bounds)


@get("/api/teams/{id:str}", opt=READ | FOR_AGENTS)
async def get_team(request: ApiRequest, id: Id) -> TeamReply:
    """One Team."""
    return TeamReply(teams.get(request.store.db, request.store.home, id))


@delete("/api/teams/{id:str}", opt=OWNER, status_code=200)
async def delete_team(request: ApiRequest, id: Id) -> Deleted:
    """Delete a Team that has no Agents, with its results and its workspace, unless that is linked."""
    await request.store.erase(request.actor, deleting.delete_team, id)
    return Deleted()


@get("/api/teams/{id:str}/policy", opt=READ)
async def get_policy(request: ApiRequest, id: Id) -> Policy:
    """Who may send to whom in a Team."""
    return request.store.read(policies.get, id)


@put("/api/teams/{id:str}/policy", opt=OWNER)
async def set_policy(request: ApiRequest, id: Id, data: JSONBody[NewPolicy]) -> Policy:
    """Replace a Team's policy."""
    return await request.store.write(request.actor, policies.replace, id, data)
