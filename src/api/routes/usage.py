from typing import Annotated

from litestar import get
from litestar.params import QueryParameter

from ...services.usage import reports
from ...wire.usage import Grouping, UsageReport
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import AgentFilter, ApiRequest

Moment = Annotated[
    str | None,
    QueryParameter(max_length=100, description="A date, a time, epoch milliseconds, an age (`7d`) or a log position"),
]


@get("/api/usage", opt=READ | FOR_AGENTS)
async def usage(
    request: ApiRequest,
    by: Annotated[Grouping, QueryParameter()] = "day",
    since: Moment = None,
    until: Moment = None,
    agent_id: AgentFilter = None,
) -> UsageReport:
    """Tokens and cost, with both ends of the period included. Days are those of the daemon's time zone."""
    store = request.store
    return await store.read_in_thread(
        reports.report, store.clock(), by, since, until, agent_id or None, request.auth.bounds
    )
