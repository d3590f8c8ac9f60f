"""Following reads the daemon's disk, so all of it is the owner's."""

from litestar import delete, get, post
from litestar.params import JSONBody

from ...services.agents import follows
from ...wire.base import Deleted, Page
from ...wire.follows import FollowList, FollowReply, NewFollow, SessionFolders
from ...wire.limits import PAGE_DEFAULT
from ..access import OWNER
from ..request import AGENT, AgentFilter, AgentName, ApiRequest, Id, Limit, Offset


@post(f"{AGENT}/follows", opt=OWNER, status_code=200)
async def add_follow(request: ApiRequest, agent: AgentName, data: JSONBody[NewFollow]) -> FollowReply:
    """Import a folder's session files, now and as they grow. Repeating the request is safe, and ends a pause."""
    follow = await request.store.write(request.actor, follows.add, request.agent_id(agent), data)
    return FollowReply(request.service.following.described(follow))


@get("/api/follows", opt=OWNER)
async def list_follows(
    request: ApiRequest, agent_id: AgentFilter = None, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> FollowList:
    """The followed folders, newest first, and how far each has come."""
    found = request.service.following.of_agent(request.agent_id(agent_id) if agent_id else None)
    return FollowList(len(found), limit, offset, Page(limit, offset).of(found))


@get("/api/follows/suggestions", opt=OWNER)
async def suggest_follows() -> SessionFolders:
    """The session folders of Claude Code, Codex and Pi that exist on the daemon's machine."""
    return SessionFolders(follows.usual_folders())


@delete(AGENT + "/follows/{id:str}", opt=OWNER, status_code=200)
async def remove_follow(request: ApiRequest, agent: AgentName, id: Id) -> Deleted:
    """Stop following a folder. Its files, and what was imported from them, stay."""
    await request.store.write(request.actor, follows.remove, request.agent_id(agent), id)
    return Deleted()
