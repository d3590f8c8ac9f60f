"""Usage over a period, by day, model or Agent."""

from msgspec.structs import asdict

from ...projections import agents, usage
from ...projections.bounds import UNBOUNDED, Bounds
from ...projections.usage import Period
from ...storage.database import Db
from ...wire.usage import Grouping, UsageReport, UsageRow
from .. import moments
from ..audit.reading import Facts
from ..moments import Moment
from .spending import zone_at


def report(
    db: Db,
    now: int,
    by: Grouping,
    since: str | None,
    until: str | None,
    agent_id: str | None,
    bounds: Bounds = UNBOUNDED,
) -> UsageReport:
    period = _period(db, *moments.period(since or None, until or None, now))
    rows = [
        UsageRow(**asdict(sums), key=key, name=_agent_name(db, key) if by == "agent" else key)
        for key, sums in usage.grouped(db, by, period, agent_id, bounds).items()
    ]
    return UsageReport(rows, usage.total(db, period, agent_id, bounds), zone_at(now))


def _period(db: Db, start: Moment | None, end: Moment | None) -> Period:
    moments.require_reached(db, start, end)
    period = Period()
    if start:
        period = Period(first_position=start.value) if start.is_position else Period(since=start.value)
    if end:
        period = period._replace(last_position=end.value) if end.is_position else period._replace(until=end.value)
    return period


def _agent_name(db: Db, agent_id: str) -> str:
    if agents.find_id(db, agent_id):
        return agents.get(db, agent_id).profile.name
    return f"{Facts(db).name('agent', agent_id)} (deleted)"
