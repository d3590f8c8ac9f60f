from typing import Annotated

from litestar import delete, get, post
from litestar.params import JSONBody, QueryParameter
from litestar.response import Stream

from ...services import erasure, resuming, transfer
from ...wire.base import Deleted, Page
from ...wire.conversations import ConversationAndSelection, ConversationReply
from ...wire.library import Clear, Cleared, ExportFormat, Fork, HitList, Select
from ...wire.limits import PAGE_DEFAULT, QUERY_CHARACTERS, TRANSCRIPT_BYTES
from .. import streams
from ..access import READ, WRITE
from ..call import AGENT, CONVERSATION, AgentFilter, AgentName, Call, Id, Limit, Offset


@get("/api/search", opt=READ)
async def search(
    request: Call,
    q: Annotated[str, QueryParameter(max_length=QUERY_CHARACTERS, description="Plain words, in any script")] = "",
    agent_id: AgentFilter = None,
    limit: Limit = PAGE_DEFAULT,
    offset: Offset = 0,
) -> HitList:
    """The titles and the user's and assistants' messages that hold all of the words, best first."""
    return await request.service.search.find(q, request.agent_filter(agent_id), Page(limit, offset))


@post(f"{CONVERSATION}/select", opt=WRITE, status_code=200)
async def select_conversation(
    request: Call, agent: AgentName, id: Id, data: JSONBody[Select]
) -> ConversationAndSelection:
    """Resume a conversation."""
    return await request.store.write(request.actor, resuming.select, request.agent_id(agent), id, data)


@post(f"{CONVERSATION}/fork", opt=WRITE, status_code=200)
async def fork_conversation(request: Call, agent: AgentName, id: Id, data: JSONBody[Fork]) -> ConversationAndSelection:
    """Copy a conversation, up to a message, and select the copy. Repeating the request is safe."""
    return await request.store.write(request.actor, resuming.fork, request.agent_id(agent), id, data)


@delete(CONVERSATION, opt=WRITE, status_code=200)
async def purge_conversation(request: Call, agent: AgentName, id: Id) -> Deleted:
    """Erase a conversation from every file in the home. Its results stay."""
    await (await request.swept()).erase(request.actor, erasure.purge, request.agent_id(agent), id)
    return Deleted()


@post(f"{AGENT}/conversations/clear", opt=WRITE, status_code=200)
async def clear_conversations(request: Call, agent: AgentName, data: JSONBody[Clear]) -> Cleared:
    """Erase all of an Agent's history that no open work needs."""
    return await (await request.swept()).erase(request.actor, erasure.clear, request.agent_id(agent), data)


@post(f"{AGENT}/conversations/import", opt=WRITE, status_code=200, request_max_body_size=TRANSCRIPT_BYTES)
async def import_conversation(
    request: Call,
    agent: AgentName,
    name: Annotated[str, QueryParameter(max_length=4096, description="The file's name")] = "The file",
) -> ConversationReply:
    """Bring in a Pi session file, sent as the body. It is not selected."""
    agent_id = request.agent_id(agent)
    return ConversationReply(await transfer.bring_in(request.store, request.actor, agent_id, name, request.stream()))


@get(f"{CONVERSATION}/export", opt=READ, media_type="*/*")
async def export_conversation(
    request: Call, agent: AgentName, id: Id, format: Annotated[ExportFormat, QueryParameter()] = "pi"
) -> Stream:
    """A conversation as a Pi session file, as Markdown or as JSON."""
    store, (extension, media_type) = request.store, transfer.EXPORT_TYPES[format]
    file = await store.read_in_thread(transfer.write_out, store.home, request.agent_id(agent), id, format)
    return streams.file_reply(request, file, f"{id}.{extension}", media_type)
