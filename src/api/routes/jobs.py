from litestar import get, post

from ...services.background import jobs
from ...wire.base import Page
from ...wire.jobs import JobList, JobReply
from ...wire.limits import PAGE_DEFAULT
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import AGENT, AgentName, ApiRequest, Id, Limit, Offset


@get(f"{AGENT}/jobs", opt=READ | FOR_AGENTS)
async def list_jobs(request: ApiRequest, agent: AgentName, limit: Limit = PAGE_DEFAULT, offset: Offset = 0) -> JobList:
    """An Agent's exports, newest first."""
    return request.store.read(jobs.page, request.agent_id(agent), Page(limit, offset))


@post("/api/jobs/{id:str}/cancel", opt=WRITE | FOR_AGENTS, status_code=200)
async def cancel_job(request: ApiRequest, id: Id) -> JobReply:
    """Stop an export. It leaves no file and has no follow-up."""
    return JobReply(await request.store.write(request.actor, jobs.cancel, id))
