from litestar import get, post
from litestar.params import JSONBody

from ...runtime.errands import edits
from ...runtime.turns import briefing
from ...wire.context import Compact, Compacted, RunContext, Truncate, Truncated
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentName, ApiRequest


@get(f"{AGENT}/chat/context", opt=READ | FOR_AGENTS)
async def get_context(request: ApiRequest, agent: AgentName) -> RunContext:
    """What the next chat message would be sent with, and its sizes."""
    store = request.store
    return await store.read_in_thread(briefing.of_next_chat, store.home, request.agent_id(agent), store.clock())


@post(f"{AGENT}/chat/compact", opt=WRITE | FOR_AGENTS, status_code=200)
async def compact(request: ApiRequest, agent: AgentName, data: JSONBody[Compact]) -> Compacted:
    """Have the model summarise the selected conversation. The summary then opens its context."""
    return await edits.compact(request.store, request.runner, request.actor, request.agent_id(agent), data)


@post(f"{AGENT}/chat/truncate", opt=WRITE | FOR_AGENTS, status_code=200)
async def truncate(request: ApiRequest, agent: AgentName, data: JSONBody[Truncate]) -> Truncated:
    """Go on from the first `keepCount` messages of the selected conversation. Nothing is erased."""
    return await edits.truncate(request.store, request.actor, request.agent_id(agent), data)
