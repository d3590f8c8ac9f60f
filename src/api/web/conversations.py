"""The list of an Agent's conversations, and one of them to read."""

import asyncio
from typing import Annotated

from litestar import Response, get
from litestar.params import QueryParameter

from ...projections import conversations as conversation_view
from ...projections import runs, selections
from ...services.agents import agents
from ...services.conversations import conversations
from ...services.search import searching
from ...wire.base import Page
from ...wire.conversations import Shown
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import AgentName, ApiRequest, Id, Offset
from . import thread
from .frame import Text, framing

Show = Annotated[Shown, QueryParameter()]


@get("/agents/{agent:str}/conversations", opt=READ | FOR_AGENTS)
async def conversations_page(
    request: ApiRequest, agent: AgentName, q: Text = "", show: Show = "current", offset: Offset = 0
) -> Response[str]:
    frame, agent_id, search = await framing(request), request.agent_id(agent), request.service.search
    listed = request.store.read(conversations.page, agent_id, Page(offset=offset), None, None, show)
    query = searching.query(q, request.store.clock())
    return frame.show(
        "conversations.html",
        agent=agents.get(request.store.db, agent_id),
        selection=listed.selection,
        show=show,
        archived=conversation_view.count(request.store.db, agent_id, "archived"),
        q=q.strip(),
        words=query.words,
        listed=await (search.find(query, agent_id, Page(offset=offset)) if q.strip() else search.with_previews(listed)),
    )


@get("/agents/{agent:str}/conversations/{id:str}", opt=READ | FOR_AGENTS)
async def conversation_page(request: ApiRequest, agent: AgentName, id: Id, at: Text = "") -> Response[str]:
    frame, store, agent_id = await framing(request), request.store, request.agent_id(agent)
    return await asyncio.to_thread(  # colouring code takes a while
        frame.show,
        "conversation.html",
        agent=agents.get(store.db, agent_id),
        selection=selections.get(store.db, agent_id),
        conversation=conversation_view.get(store.db, agent_id, id),
        under_way={run.status for run in runs.open_in(store.db, agent_id, id)},
        thread=await store.read_in_thread(thread.around if at else thread.read, store.home, agent_id, id, at),
    )
