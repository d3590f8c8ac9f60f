from typing import Annotated

from litestar import Response, delete, get, patch, post
from litestar.params import JSONBody, QueryParameter
from litestar.response import Stream

from ...services.conversations import conversations, exporting, forking, history, marking, resuming, showing, whole
from ...services.lifecycle import erasure, forecast
from ...wire.base import Page
from ...wire.conversations import (
    Clear,
    Cleared,
    ConversationAndSelection,
    ConversationList,
    ConversationReply,
    Erase,
    ExportFormat,
    Fork,
    Head,
    History,
    Marked,
    Marks,
    NewConversation,
    Purged,
    Rename,
    Select,
    SelectedMessages,
    Shown,
)
from ...wire.limits import PAGE_DEFAULT, PAGE_MAX
from .. import bounds, end_users, streams
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS, FOR_USERS
from ..request import AGENT, CONVERSATION, AgentName, ApiRequest, Id, Limit, Offset
from .removals import Results, Uploads

KeyFilter = Annotated[str | None, QueryParameter(min_length=1, description="An application's name for a conversation")]
UserFilter = Annotated[str | None, QueryParameter(name="userId", min_length=1, description="An end user's id")]
Show = Annotated[Shown, QueryParameter(description="`current` leaves out the archived, and has the pinned first")]


@get(f"{AGENT}/conversations", opt=READ | FOR_USERS)
async def list_conversations(
    request: ApiRequest,
    agent: AgentName,
    limit: Limit = PAGE_DEFAULT,
    offset: Offset = 0,
    key: KeyFilter = None,
    user_id: UserFilter = None,
    show: Show = "all",
) -> ConversationList:
    """An Agent's conversations, newest first, and its selection. A `key` is looked up under `userId`, or under none."""
    user_id = bounds.user_id(request, user_id)
    listed = request.store.read(conversations.page, request.agent_id(agent), Page(limit, offset), key, user_id, show)
    return await request.service.search.with_previews(listed)


@post(f"{AGENT}/conversations", opt=WRITE | FOR_AGENTS, status_code=200)
async def new_conversation(
    request: ApiRequest, agent: AgentName, data: JSONBody[NewConversation]
) -> ConversationAndSelection:
    """Make a conversation and select it. Repeating the request is safe."""
    return await request.store.write(request.actor, conversations.new, request.agent_id(agent), data)


@patch(f"{AGENT}/conversations", opt=WRITE | FOR_AGENTS)
async def mark_conversations(request: ApiRequest, agent: AgentName, data: JSONBody[Marks]) -> Marked:
    """Pin or archive conversations, or undo that: all of them, or none."""
    return await request.store.write(request.actor, marking.mark, request.agent_id(agent), data)


@get(CONVERSATION, opt=READ | FOR_USERS)
async def get_conversation(
    request: ApiRequest,
    agent: AgentName,
    id: Id,
    limit: Annotated[int | None, QueryParameter(ge=1, le=PAGE_MAX)] = None,
    before: Annotated[str | None, QueryParameter(description="A message id")] = None,
) -> Response[History]:
    """A conversation and all its messages, unless `limit` and `before` page back from the end."""
    store, recent = request.store, request.service.histories
    for_user = end_users.shown if request.auth.bounds.user else None
    reply = await showing.show(store, recent, request.agent_id(agent), id, limit, before, for_user)
    return Response(reply) if isinstance(reply, History) else streams.json_reply(request, reply)


@patch(CONVERSATION, opt=WRITE | FOR_AGENTS)
async def rename_conversation(
    request: ApiRequest, agent: AgentName, id: Id, data: JSONBody[Rename]
) -> ConversationReply:
    """Give a conversation another title."""
    agent_id = request.agent_id(agent)
    return ConversationReply(await request.store.write(request.actor, conversations.rename, agent_id, id, data))


@get(f"{AGENT}/sessions/head", opt=READ | FOR_AGENTS)
async def get_head(request: ApiRequest, agent: AgentName) -> Head:
    """The selection, and the size and state of its transcript."""
    return await request.store.read_in_thread(history.head, request.store.home, request.agent_id(agent))


@get(f"{AGENT}/sessions/messages", opt=READ | FOR_AGENTS)
async def get_selected_messages(request: ApiRequest, agent: AgentName) -> Response[SelectedMessages]:
    """The messages of the selected conversation."""
    store = request.store
    return streams.json_reply(request, await store.read_in_thread(whole.selected, store.home, request.agent_id(agent)))


@post(f"{CONVERSATION}/select", opt=WRITE | FOR_AGENTS, status_code=200)
async def select_conversation(
    request: ApiRequest, agent: AgentName, id: Id, data: JSONBody[Select]
) -> ConversationAndSelection:
    """Resume a conversation."""
    return await resuming.select(request.store, request.actor, request.agent_id(agent), id, data)


@post(f"{CONVERSATION}/fork", opt=WRITE | FOR_AGENTS, status_code=200)
async def fork_conversation(
    request: ApiRequest, agent: AgentName, id: Id, data: JSONBody[Fork]
) -> ConversationAndSelection:
    """Copy a conversation, up to a message, and select the copy. Repeating the request is safe."""
    return await forking.fork(request.store, request.actor, request.agent_id(agent), id, data)


@delete(CONVERSATION, opt=WRITE | FOR_AGENTS, status_code=200)
async def purge_conversation(
    request: ApiRequest, agent: AgentName, id: Id, uploads: Uploads = False, results: Results = False
) -> Purged:
    """Erase a conversation, disable its schedules, and list what still holds a copy."""
    extras = forecast.chosen(uploads=uploads, results=results)
    return await erasure.purge(await request.swept(), request.actor, request.agent_id(agent), [id], extras)


@post(f"{AGENT}/conversations/erase", opt=WRITE | FOR_AGENTS, status_code=200)
async def purge_conversations(request: ApiRequest, agent: AgentName, data: JSONBody[Erase]) -> Purged:
    """Erase several conversations: all of them, or none."""
    ids, extras = [one.lower() for one in data.ids], forecast.chosen(uploads=data.uploads, results=data.results)
    return await erasure.purge(await request.swept(), request.actor, request.agent_id(agent), ids, extras)


@post(f"{AGENT}/conversations/clear", opt=WRITE | FOR_AGENTS, status_code=200)
async def clear_conversations(request: ApiRequest, agent: AgentName, data: JSONBody[Clear]) -> Cleared:
    """Erase all of an Agent's history that no open work needs."""
    return await erasure.clear(await request.swept(), request.actor, request.agent_id(agent), data)


@get(f"{CONVERSATION}/export", opt=READ | FOR_AGENTS, media_type="*/*")
async def export_conversation(
    request: ApiRequest, agent: AgentName, id: Id, format: Annotated[ExportFormat, QueryParameter()] = "pi"
) -> Stream:
    """A conversation as a Pi session file, as Markdown, as JSON, or as the file that it was imported from."""
    store, (extension, media_type) = request.store, exporting.EXPORT_TYPES[format]
    file = await store.read_in_thread(exporting.export, store.home, request.agent_id(agent), id, format)
    return streams.file_reply(request, file, f"{id}.{extension}", media_type)
