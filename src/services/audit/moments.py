"""A point in the log, as a person writes it: a position or a time."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from ...storage import log
from ...storage.database import Db
from ...wire import durations
from ...wire.errors import InvalidRequest
from ..progress import EVENTS_AT_ONCE, Progress, counted
from .reading import read

FORMS = (
    "Give a position (120), a date (2026-03-01, today, yesterday), a time (2026-03-01 14:30 is local, "
    "2026-03-01T14:30:00Z and 2026-03-01T14:30+02:00 have a zone), epoch milliseconds, "
    f"or an age ({durations.EXAMPLES})."
)
EPOCH_DIGITS = 12  # no log is this long, and no home is older than 1973

_DAYS_AGO = {"today": 0, "yesterday": 1}
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"


class Moment(NamedTuple):
    """A position, or else epoch milliseconds."""

    value: int
    is_position: bool = False


def parse(text: str, now: int, *, end_of_day: bool) -> Moment:
    text = text.strip()
    if re.fullmatch("[0-9]{1,15}", text):
        return Moment(int(text), len(text) < EPOCH_DIGITS)
    if (age := durations.parse_seconds(re.sub(r"(?i)\sago$", "", text))) is not None:
        return Moment(now - age * 1000)
    try:
        if text in _DAYS_AGO:
            text = (date.fromtimestamp(now / 1000) - timedelta(_DAYS_AGO[text])).isoformat()
        if re.fullmatch(_DATE, text):
            day = date.fromisoformat(text) + timedelta(end_of_day)
            return Moment(_milliseconds(datetime.combine(day, time())) - end_of_day)
        if re.match(f"{_DATE}[Tt ][0-9]{{2}}:[0-9]{{2}}", text):
            instant = datetime.fromisoformat(text.upper())
            if instant.timestamp() != instant.replace(fold=1).timestamp():
                raise InvalidRequest(f"The clocks changed at {text} here, so it is ambiguous. Add its zone. {FORMS}")
            return Moment(_milliseconds(instant))
    except (ValueError, OverflowError) as error:
        raise InvalidRequest(f"{text!r} is not a valid time: {error}. {FORMS}") from None
    raise InvalidRequest(f"{text!r} is neither a position nor a clear time. {FORMS}")


def require_reached(db: Db, moment: Moment | None) -> None:
    """Refuse a position past the log's end: such a number is more likely a year, or epoch seconds."""
    last = log.head(db)[0]
    if moment and moment.is_position and moment.value > last:
        raise InvalidRequest(f"The log ends at position {last}, so it has no position {moment.value}. {FORMS}")


def position_at(db: Db, moment: Moment, progress: Progress) -> int:
    """A moment's position. A time ends before the first later event, so the home was so even if a clock jumped."""
    require_reached(db, moment)
    if moment.is_position:
        return moment.value
    last = log.head(db)[0]
    for after in counted(range(0, last, EVENTS_AT_ONCE), progress, "Finding the time", -(-last // EVENTS_AT_ONCE)):
        # Whole pages, because an abandoned cursor would keep the replay from making its tables.
        for record in list(log.records(db, after, EVENTS_AT_ONCE)):
            if read(record).at > moment.value:
                return record.position - 1
    return last


def _milliseconds(instant: datetime) -> int:
    return int(instant.replace(microsecond=0).timestamp()) * 1000 + instant.microsecond // 1000
