from typing import Annotated

from litestar import Response, delete, get, post
from litestar.params import JSONBody, QueryParameter

from ...runtime.errands import recordings
from ...services.conversations import keys
from ...services.lifecycle import erasure
from ...services.runs import recording
from ...wire.base import MAX_INTEGER
from ...wire.conversations import Purged
from ...wire.limits import RECORDING_BYTES
from ...wire.recordings import DropMessages, NewRecording, Recorded, Recording
from .. import streams
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentName, ApiRequest
from .conversations import UserFilter

Key = Annotated[str, QueryParameter(min_length=1, description="An application's name for a conversation")]


@post(f"{AGENT}/recordings", opt=WRITE | FOR_AGENTS, status_code=200, request_max_body_size=RECORDING_BYTES)
async def record_turn(request: ApiRequest, agent: AgentName, data: JSONBody[NewRecording]) -> Recorded:
    """Append an outside agent's turn to the conversation that `key` names. Repeating the request is safe."""
    return await recordings.record(request.store, request.actor, request.agent_id(agent), data)


@get(f"{AGENT}/recordings", opt=READ | FOR_AGENTS)
async def get_recording(
    request: ApiRequest,
    agent: AgentName,
    key: Key,
    user_id: UserFilter = None,
    limit: Annotated[int | None, QueryParameter(ge=0, le=MAX_INTEGER)] = None,
) -> Response[Recording]:
    """All messages under a key, or the last `limit`, as they were recorded."""
    store = request.store
    file = await store.read_in_thread(recording.read, store.home, request.agent_id(agent), key, user_id, limit)
    return streams.json_reply(request, file)


@post(f"{AGENT}/recordings/drop", opt=WRITE | FOR_AGENTS, status_code=200)
async def drop_recorded(request: ApiRequest, agent: AgentName, data: JSONBody[DropMessages]) -> Recording:
    """Go back by the last messages under a key, and answer with those. They stay on a branch that is left."""
    return await recordings.drop(request.store, request.actor, request.agent_id(agent), data)


@delete(f"{AGENT}/recordings", opt=WRITE | FOR_AGENTS, status_code=200)
async def erase_recording(request: ApiRequest, agent: AgentName, key: Key, user_id: UserFilter = None) -> Purged:
    """Erase the conversation that a key names. `deleted` is false if it names none."""
    store, agent_id = await request.swept(), request.agent_id(agent)
    if conversation_id := store.read(keys.find, agent_id, key, user_id):
        return await erasure.purge(store, request.actor, agent_id, [conversation_id], ())
    return Purged(deleted=False)
