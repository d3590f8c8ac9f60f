"""How much happened on each of the last days, and how much was stored at its end."""

from bisect import bisect_left
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

from ...projections import results
from ...storage import log
from ...storage.database import Db
from .reading import read

DAYS = 14


class Day(NamedTuple):
    date: date
    events: int
    stored_bytes: int


def by_day(db: Db, now: int) -> list[Day]:
    """The last days, in the daemon's time zone. Bisection finds them, so a long log does not slow this down."""
    today, positions = date.fromtimestamp(now / 1000), range(log.head(db)[0])
    dates = [today - timedelta(back) for back in range(DAYS - 1, -2, -1)]
    starts = [int(datetime.combine(day, time()).timestamp() * 1000) for day in dates]
    counts = [bisect_left(positions, start, key=lambda after: _time_after(db, after)) for start in starts]
    return [
        Day(day, max(later - earlier, 0), results.bytes_stored_at(db, end))
        for day, end, (earlier, later) in zip(dates, starts[1:], pairwise(counts), strict=False)
    ]


def _time_after(db: Db, position: int) -> int:
    return max((read(record).at for record in log.records(db, position, 1)), default=0)
