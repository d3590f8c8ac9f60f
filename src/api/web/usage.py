"""The usage page: a chart of the last days, and their sums by Agent and by model."""

from datetime import date, timedelta
from typing import Annotated, get_args

from litestar import Response, get
from litestar.params import QueryParameter

from ...projections.bounds import Bounds
from ...services.usage import reports
from ...storage.database import Db
from ...wire.usage import Grouping, UsageReport, UsageTotal, dollars
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import AgentFilter, ApiRequest
from .frame import framing

PERIODS_DAYS = (7, 30, 90, 365)


@get("/usage", opt=READ | FOR_AGENTS)
async def usage_page(
    request: ApiRequest,
    days: Annotated[int, QueryParameter(ge=1, le=max(PERIODS_DAYS))] = 30,
    agent_id: AgentFilter = None,
) -> Response[str]:
    frame, now = await framing(request), request.store.clock()
    dates = [str(date.fromtimestamp(now / 1000) - timedelta(back)) for back in reversed(range(days))]
    by = await request.store.read_in_thread(_reports, now, dates[0], dates[-1], agent_id or None, request.auth.bounds)
    used = {row.key: row for row in by["day"].rows}
    return frame.show(
        "usage.html",
        by=by,
        days={day: used.get(day, UsageTotal(cost_usd=0)) for day in dates},
        periods=[(count, f"{count} days") for count in sorted({*PERIODS_DAYS, days})],
        chosen=agent_id or "",
        dollars=dollars,
    )


def _reports(db: Db, now: int, since: str, until: str, agent_id: str | None, bounds: Bounds) -> dict[str, UsageReport]:
    return {by: reports.report(db, now, by, since, until, agent_id, bounds) for by in get_args(Grouping)}
