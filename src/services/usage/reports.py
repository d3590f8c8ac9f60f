"""Usage over a period, by day, model or Agent."""

from msgspec.structs import asdict

from ...projections import agents, usage
from ...projections.bounds import UNBOUNDED, Bounds
from ...projections.usage import Period
from ...storage.database import Db
from ...wire.errors import InvalidRequest
from ...wire.usage import Grouping, UsageReport, UsageRow
from ..audit import moments
from ..audit.reading import Facts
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
    period = _period(db, now, since, until)
    rows = [
        UsageRow(**asdict(sums), key=key, name=_agent_name(db, key) if by == "agent" else key)
        for key, sums in usage.grouped(db, by, period, agent_id, bounds).items()
    ]
    return UsageReport(rows, usage.total(db, period, agent_id, bounds), zone_at(now))


def _period(db: Db, now: int, since: str | None, until: str | None) -> Period:
    period = Period()
    if since:
        moments.require_reached(db, start := moments.parse(since, now, end_of_day=False))
        period = Period(first_position=start.value) if start.is_position else Period(since=start.value)
    if until:
        moments.require_reached(db, end := moments.parse(until, now, end_of_day=True))
        period = period._replace(last_position=end.value) if end.is_position else period._replace(until=end.value)
    if period.since > period.until or period.first_position > period.last_position:
        raise InvalidRequest(f"`since` ({since}) is after `until` ({until}). Swap them.")
    return period


def _agent_name(db: Db, agent_id: str) -> str:
    if agents.find_id(db, agent_id):
        return agents.get(db, agent_id).profile.name
    return f"{Facts(db).name('agent', agent_id)} (deleted)"
