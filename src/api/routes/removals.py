"""Each destructive route has a twin that ends in `/removal`, needs the same rights, and changes nothing."""

from typing import Annotated

from litestar import get
from litestar.params import QueryParameter

from ...services.lifecycle import forecast, removals
from ...wire.removals import Removal
from ..access import OWNER, WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, CONVERSATION, AgentName, ApiRequest, Id

IdList = Annotated[str, QueryParameter(min_length=1, description="Their ids, with commas between")]
Uploads = Annotated[bool, QueryParameter(description="Erase the uploads too")]
Results = Annotated[bool, QueryParameter(description="Erase the results too")]


@get(f"{CONVERSATION}/removal", opt=WRITE | FOR_AGENTS)
async def preview_purge(
    request: ApiRequest, agent: AgentName, id: Id, uploads: Uploads = False, results: Results = False
) -> Removal:
    """What erasing a conversation would take and leave."""
    store, extras = await request.swept(), forecast.chosen(uploads=uploads, results=results)
    return (await store.read_in_thread(forecast.of_purge, store.home, request.agent_id(agent), [id], extras)).removal


@get(f"{AGENT}/conversations/erase/removal", opt=WRITE | FOR_AGENTS)
async def preview_purges(
    request: ApiRequest, agent: AgentName, ids: IdList, uploads: Uploads = False, results: Results = False
) -> Removal:
    """What erasing several conversations would take and leave."""
    store, extras = await request.swept(), forecast.chosen(uploads=uploads, results=results)
    named = [one.strip() for one in ids.lower().split(",")]
    return (await store.read_in_thread(forecast.of_purge, store.home, request.agent_id(agent), named, extras)).removal


@get(f"{AGENT}/conversations/clear/removal", opt=WRITE | FOR_AGENTS)
async def preview_clear(
    request: ApiRequest, agent: AgentName, uploads: Uploads = False, results: Results = False
) -> Removal:
    """What clearing an Agent's history would take and leave."""
    store, extras = await request.swept(), forecast.chosen(uploads=uploads, results=results)
    return (await store.read_in_thread(forecast.of_clear, store.home, request.agent_id(agent), extras)).removal


@get(f"{AGENT}/removal", opt=OWNER)
async def preview_agent_removal(request: ApiRequest, agent: AgentName) -> Removal:
    """What deleting an Agent would take and leave."""
    return await request.store.read_in_thread(removals.of_agent, request.store.home, request.agent_id(agent))


@get("/api/teams/{id:str}/removal", opt=OWNER)
async def preview_team_removal(request: ApiRequest, id: Id) -> Removal:
    """What deleting a Team would take and leave."""
    return await request.store.read_in_thread(removals.of_team, request.store.home, id)


@get(AGENT + "/sources/{id:str}/removal", opt=OWNER)
async def preview_source_removal(request: ApiRequest, agent: AgentName, id: Id) -> Removal:
    """The schedules and conversations that would lose a source."""
    return await request.store.read_in_thread(removals.of_source, request.store.home, request.agent_id(agent), id)


@get("/api/results/{id:str}/removal", opt=WRITE | FOR_AGENTS)
async def preview_result_removal(request: ApiRequest, id: Id) -> Removal:
    """What deleting a result would take and leave."""
    return request.store.read(removals.of_result, id)


@get(AGENT + "/notes/{id:str}/removal", opt=WRITE | FOR_AGENTS)
async def preview_note_removal(request: ApiRequest, agent: AgentName, id: Id) -> Removal:
    """What deleting a note would take."""
    return request.store.read(removals.of_note, request.agent_id(agent), id)


@get(AGENT + "/candidates/{id:str}/removal", opt=WRITE | FOR_AGENTS)
async def preview_candidate_removal(request: ApiRequest, agent: AgentName, id: Id) -> Removal:
    """What rejecting a candidate would take."""
    return request.store.read(removals.of_candidate, request.agent_id(agent), id)


@get("/api/triggers/{id:str}/removal", opt=WRITE | FOR_AGENTS)
async def preview_trigger_removal(request: ApiRequest, id: Id) -> Removal:
    """What deleting a schedule would take and leave."""
    return request.store.read(removals.of_schedule, id)


@get("/api/tokens/{id:str}/removal", opt=OWNER)
async def preview_token_removal(request: ApiRequest, id: Id) -> Removal:
    """What revoking a token would take."""
    return request.store.read(removals.of_token, id)


@get("/api/pairings/{id:str}/removal", opt=OWNER)
async def preview_pairing_removal(request: ApiRequest, id: Id) -> Removal:
    """What unpairing a chat would take and leave."""
    return request.store.read(removals.of_pairing, id)
