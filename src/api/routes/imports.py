from typing import Annotated

from litestar import post
from litestar.params import JSONBody, QueryParameter

from ...runtime.errands import importing
from ...services.imports import keeping
from ...wire.conversations import ConversationReply
from ...wire.imports import STAMP_PATTERN, Stamps, Unchanged
from ...wire.limits import IMPORT_BYTES
from ..access import WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentName, ApiRequest

Stamp = Annotated[
    str | None, QueryParameter(pattern=STAMP_PATTERN, description="A SHA-256 that changes whenever the file does")
]


@post(f"{AGENT}/conversations/import", opt=WRITE | FOR_AGENTS, status_code=200, request_max_body_size=IMPORT_BYTES)
async def import_conversation(
    request: ApiRequest,
    agent: AgentName,
    name: Annotated[str, QueryParameter(max_length=4096, description="The file's name")] = "The file",
    stamp: Stamp = None,
    again: Annotated[bool, QueryParameter(description="Bring it back if its conversation was erased")] = False,
) -> ConversationReply:
    """Bring in a session file of Claude Code, Codex or Pi, sent as the body, or what is new in it."""
    store, agent_id = request.store, request.agent_id(agent)
    return ConversationReply(
        await importing.upload(store, request.actor, agent_id, name, request.stream(), stamp, again)
    )


@post(f"{AGENT}/conversations/import/unchanged", opt=WRITE | FOR_AGENTS, status_code=200)
async def find_unchanged_imports(request: ApiRequest, agent: AgentName, data: JSONBody[Stamps]) -> Unchanged:
    """Which of these files need not be sent, because they were imported with the same `stamp`."""
    return Unchanged(await request.store.read_in_thread(keeping.unchanged, request.agent_id(agent), data.stamps))
