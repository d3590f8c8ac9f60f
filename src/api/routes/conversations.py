from typing import Annotated

from litestar import get, patch, post
from litestar.params import JSONBody, QueryParameter

from ...services import conversations, history
from ...wire.base import Page
from ...wire.conversations import (
    ConversationAndSelection,
    ConversationList,
    ConversationReply,
    Head,
    History,
    NewConversation,
    Rename,
    SelectedMessages,
)
from ...wire.limits import PAGE_DEFAULT, PAGE_MAX
from ..access import READ, WRITE
from ..call import AGENT, CONVERSATION, AgentName, Call, Id, Limit, Offset


@get(f"{AGENT}/conversations", opt=READ)
async def list_conversations(
    request: Call, agent: AgentName, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> ConversationList:
    """An Agent's conversations, newest first, and its selection."""
    listed = request.store.read(conversations.page, request.agent_id(agent), Page(limit, offset))
    return await request.service.search.with_previews(listed)


@post(f"{AGENT}/conversations", opt=WRITE, status_code=200)
async def new_conversation(
    request: Call, agent: AgentName, data: JSONBody[NewConversation]
) -> ConversationAndSelection:
    """Make a conversation and select it. Repeating the request is safe."""
    return await request.store.write(request.actor, conversations.new, request.agent_id(agent), data)


@get(CONVERSATION, opt=READ)
async def get_conversation(
    request: Call,
    agent: AgentName,
    id: Id,
    limit: Annotated[int | None, QueryParameter(ge=1, le=PAGE_MAX)] = None,
    before: Annotated[str | None, QueryParameter(description="A message id")] = None,
) -> History:
    """A conversation and all its messages, unless `limit` and `before` page back from the end."""
    store, ids = request.store, (request.agent_id(agent), id)
    if history.is_short(store.db, id):
        return store.read(history.show, store.home, *ids, limit, before)
    return await store.read_in_thread(history.show, store.home, *ids, limit, before)


@patch(CONVERSATION, opt=WRITE)
async def rename_conversation(request: Call, agent: AgentName, id: Id, data: JSONBody[Rename]) -> ConversationReply:
    """Give a conversation another title."""
    agent_id = request.agent_id(agent)
    return ConversationReply(await request.store.write(request.actor, conversations.rename, agent_id, id, data))


@get(f"{AGENT}/sessions/head", opt=READ)
async def get_head(request: Call, agent: AgentName) -> Head:
    """The selection, and the size and state of its transcript."""
    return await request.store.read_in_thread(history.head, request.store.home, request.agent_id(agent))


@get(f"{AGENT}/sessions/messages", opt=READ)
async def get_selected_messages(request: Call, agent: AgentName) -> SelectedMessages:
    """The messages of the selected conversation."""
    return await request.store.read_in_thread(history.selected, request.store.home, request.agent_id(agent))
