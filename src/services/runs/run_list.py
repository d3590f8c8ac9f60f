"""The runs of all Agents. This reads transcripts, so it runs in a thread."""

from ...projections import runs as run_view
from ...projections.bounds import UNBOUNDED, Bounds
from ...storage.database import Db
from ...storage.home import Home
from ...wire.base import Page
from ...wire.runs import Origin, RunList, RunStatus
from .. import moments
from .runs import show


def page(
    db: Db,
    home: Home,
    now: int,
    agent_id: str | None,
    status: RunStatus | None,
    origin: Origin | None,
    since: str | None,
    page: Page,
    bounds: Bounds = UNBOUNDED,
) -> RunList:
    start = moments.parse(since, now, end=False) if since else moments.Moment(0, is_position=True)
    if not bounds.user:  # the refusal says how long the log is
        moments.require_reached(db, start)
    position, time = (start.value, 0) if start.is_position else (0, start.value)
    ids, total = run_view.page(db, agent_id, status, origin, position, time, page, bounds)
    return RunList(total, page.limit, page.offset, [show(db, home, run_id).run for run_id in ids])
