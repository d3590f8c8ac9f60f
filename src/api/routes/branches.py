from litestar import get, post
from litestar.params import JSONBody

from ...runtime.errands import edits
from ...services.conversations import branches
from ...wire.base import Page
from ...wire.branches import BranchList, BranchReply, SwitchBranch
from ...wire.limits import PAGE_DEFAULT
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, CONVERSATION, AgentName, ApiRequest, Id, Limit, Offset


@get(f"{CONVERSATION}/branches", opt=READ | FOR_AGENTS)
async def list_branches(
    request: ApiRequest, agent: AgentName, id: Id, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> BranchList:
    """A conversation's branches, newest first."""
    store = request.store
    return await store.read_in_thread(branches.page, store.home, request.agent_id(agent), id, Page(limit, offset))


@post(f"{AGENT}/chat/branch", opt=WRITE | FOR_AGENTS, status_code=200)
async def switch_branch(request: ApiRequest, agent: AgentName, data: JSONBody[SwitchBranch]) -> BranchReply:
    """Go on from the end of another branch of the selected conversation. Nothing is erased."""
    return BranchReply(await edits.switch_branch(request.store, request.actor, request.agent_id(agent), data))
