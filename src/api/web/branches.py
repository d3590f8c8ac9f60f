"""The page of a conversation's branches."""

from litestar import Response, get

from ...projections import conversations, selections
from ...services.agents import agents
from ...services.conversations import branches
from ...wire.base import Page
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import AgentName, ApiRequest, Id, Offset
from .frame import framing


@get("/agents/{agent:str}/conversations/{id:str}/branches", opt=READ | FOR_AGENTS)
async def branches_page(request: ApiRequest, agent: AgentName, id: Id, offset: Offset = 0) -> Response[str]:
    frame, store, agent_id = await framing(request), request.store, request.agent_id(agent)
    return frame.show(
        "branches.html",
        agent=agents.get(store.db, agent_id),
        selection=selections.get(store.db, agent_id),
        conversation=conversations.get(store.db, agent_id, id),
        listed=await store.read_in_thread(branches.page, store.home, agent_id, id, Page(offset=offset)),
    )
