from litestar import delete, get, patch, post
from litestar.params import JSONBody

from ...services.background import firing, triggers
from ...wire.base import Deleted, Page
from ...wire.limits import PAGE_DEFAULT
from ...wire.triggers import NewTrigger, OccurrenceList, OccurrenceReply, TriggerChanges, TriggerList, TriggerReply
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentFilter, AgentName, ApiRequest, Id, Limit, Offset

TRIGGER = "/api/triggers/{id:str}"


@post(f"{AGENT}/triggers", opt=WRITE | FOR_AGENTS)
async def create_trigger(request: ApiRequest, agent: AgentName, data: JSONBody[NewTrigger]) -> TriggerReply:
    """Send an Agent a message on a schedule."""
    return TriggerReply(await request.store.write(request.actor, triggers.create, request.agent_id(agent), data))


@get(f"{AGENT}/triggers", opt=READ | FOR_AGENTS)
async def list_triggers(
    request: ApiRequest, agent: AgentName, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> TriggerList:
    """An Agent's schedules, each with its next time and its newest occurrences."""
    return await (await request.swept()).read_in_thread(triggers.page, request.agent_id(agent), Page(limit, offset))


@get("/api/triggers", opt=READ | FOR_AGENTS)
async def list_all_triggers(
    request: ApiRequest, agent_id: AgentFilter = None, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> TriggerList:
    """The schedules of all Agents, newest first."""
    return await (await request.swept()).read_in_thread(
        triggers.page, agent_id or None, Page(limit, offset), request.auth.bounds
    )


@get(TRIGGER, opt=READ | FOR_AGENTS)
async def get_trigger(request: ApiRequest, id: Id) -> TriggerReply:
    """One schedule."""
    return TriggerReply((await request.swept()).read(triggers.get, id))


@patch(TRIGGER, opt=WRITE | FOR_AGENTS)
async def update_trigger(request: ApiRequest, id: Id, data: JSONBody[TriggerChanges]) -> TriggerReply:
    """Change, disable or enable a schedule. Occurrences that exist stay as they are."""
    return TriggerReply(await request.store.write(request.actor, triggers.update, id, data))


@delete(TRIGGER, opt=WRITE | FOR_AGENTS, status_code=200)
async def delete_trigger(request: ApiRequest, id: Id) -> Deleted:
    """Remove a schedule, and erase its message."""
    await request.store.erase(request.actor, triggers.delete, id)
    return Deleted()


@post(f"{TRIGGER}/run", opt=WRITE | FOR_AGENTS, status_code=202)
async def run_trigger(request: ApiRequest, id: Id) -> OccurrenceReply:
    """Make an extra occurrence now."""
    return OccurrenceReply(await request.store.write(request.actor, firing.run_now, id))


@get(f"{TRIGGER}/occurrences", opt=READ | FOR_AGENTS)
async def list_occurrences(
    request: ApiRequest, id: Id, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> OccurrenceList:
    """A schedule's occurrences, newest first."""
    return request.store.read(firing.occurrences, id, Page(limit, offset))
