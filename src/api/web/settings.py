"""The settings pages. Their forms call the API, which is what checks them."""

from litestar import Response, get

from ...projections import sources, tokens
from ...services.agents import agents, follows, notes, policies, teams
from ...services.background import triggers
from ...services.monitoring import lag
from ...wire.base import EVERYTHING
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import AgentName, ApiRequest
from .frame import framing


@get("/settings", opt=READ | FOR_AGENTS)
async def settings_page(request: ApiRequest) -> Response[str]:
    frame, store = await framing(request), request.store
    found = await request.service.status("")
    channels = [f"{channel.name.title()}: {channel.detail}" for channel in found.channels if not channel.ok]
    problems = [problem.detail for problem in found.problems if problem.kind != "replica"]  # that has its own place
    return frame.show(
        "settings.html",
        problems=[] if frame.is_limited else [*channels, *problems],
        replica=None if frame.is_limited or frame.superseded else store.read(lag.of, store),
        teams=store.read(teams.page, store.home, EVERYTHING, request.auth.bounds).teams[::-1],
        agents=store.read(agents.page, None, EVERYTHING, request.auth.bounds).agents[::-1],
        tokens=tokens.page(store.db, EVERYTHING).tokens if frame.is_owner else [],
    )


@get("/settings/agents/{agent:str}", opt=READ)
async def agent_settings_page(request: ApiRequest, agent: AgentName) -> Response[str]:
    frame, db = await framing(request), request.store.db
    found = agents.get(db, request.agent_id(agent))
    return frame.show(
        "agent.html",
        agent=found,
        policy=policies.get(db, found.team_id),
        colleagues=[other for other in agents.page(db, found.team_id, EVERYTHING).agents if other.id != found.id],
        sources=sources.of_agent(db, request.store.home, found.id),
        follows=request.service.following.of_agent(found.id) if frame.is_owner else [],
        usual_folders=follows.usual_folders() if frame.is_owner else [],
        triggers=triggers.page(db, found.id, EVERYTHING).triggers,
        notes=notes.page(db, found.id, EVERYTHING).notes,
        candidates=notes.candidates(db, found.id, EVERYTHING).candidates,
    )
