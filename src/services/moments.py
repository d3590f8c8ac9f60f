"""A point in the log, as a person writes it: a position or a time. Whatever takes one reads it here."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from ..formats import durations
from ..storage import log
from ..storage.database import Db
from ..wire.errors import InvalidRequest

TIME_FORMS = (
    "a day (2026-03-01, today, yesterday, monday), a week or a month (2026-03, this week, last month), "
    "a time (now; 2026-03-01 14:30 is local, 2026-03-01T14:30:00Z and 2026-03-01T14:30+02:00 have a zone), "
    f"epoch milliseconds, or an age ({durations.EXAMPLES})"
)
FORMS = f"Give a position (120), {TIME_FORMS}."
EPOCH_DIGITS = 12  # no log is this long, and no home is older than 1973

_DAYS_AGO = {"today": 0, "yesterday": 1}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MONTHS = "january february march april may june july august september october november december"
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"


class Moment(NamedTuple):
    """A position, or else epoch milliseconds."""

    value: int
    is_position: bool = False


def parse(text: str, now: int, *, end: bool) -> Moment:
    """A day, a week or a month stands for its first millisecond, or with `end` for its last."""
    text = " ".join(text.split())
    if re.fullmatch("[0-9]{1,15}", text):
        return Moment(int(text), len(text) < EPOCH_DIGITS)
    if text.lower() == "now":
        return Moment(now)
    if (age := durations.parse_seconds(re.sub(r"(?i)\sago$", "", text))) is not None:
        return Moment(now - age * 1000)
    try:
        if days := _days(text.lower(), date.fromtimestamp(now / 1000)):
            return Moment(_milliseconds(datetime.combine(days[end], time())) - end)
        if re.match(f"{_DATE}[Tt ][0-9]{{2}}:[0-9]{{2}}", text):
            instant = datetime.fromisoformat(text.upper())
            if instant.timestamp() != instant.replace(fold=1).timestamp():
                raise InvalidRequest(f"The clocks changed at {text} here, so it is ambiguous. Add its zone. {FORMS}")
            return Moment(_milliseconds(instant))
    except (ValueError, OverflowError) as error:
        raise InvalidRequest(f"{text!r} is not a valid time: {error}. {FORMS}") from None
    raise InvalidRequest(f"{text!r} is neither a position nor a clear time. {FORMS}")


def period(since: str | None, until: str | None, now: int) -> tuple[Moment | None, Moment | None]:
    """Both ends, of which either may be open. One that runs backwards is refused: it would pass for a quiet period."""
    start = None if since is None else parse(since, now, end=False)
    end = None if until is None else parse(until, now, end=True)
    if start and end and start.is_position == end.is_position and start.value > end.value:
        raise InvalidRequest(f"The start ({since}) is after the end ({until}). Swap them, or give dates.")
    return start, end


def require_reached(db: Db, *given: Moment | None) -> None:
    """Refuse a position past the log's end: such a number is more likely a year, or epoch seconds."""
    last = log.head(db)[0]
    for moment in given:
        if moment and moment.is_position and moment.value > last:
            raise InvalidRequest(f"The log ends at position {last}, so it has no position {moment.value}. {FORMS}")


def _days(words: str, today: date) -> tuple[date, date] | None:
    """The first day that the words cover, and the day after their last. A name means the latest that has begun."""
    match words.split():
        case [word] if word in _DAYS_AGO:
            return _day(today - timedelta(_DAYS_AGO[word]))
        case [word] if re.fullmatch(_DATE, word):
            return _day(date.fromisoformat(word))
        case [word] if re.fullmatch("[0-9]{4}-[0-9]{2}", word):
            return _month(date.fromisoformat(f"{word}-01"))
        case [word] if weekday := _number(word, _WEEKDAYS):
            return _day(today - timedelta((today.isoweekday() - weekday) % 7))
        case [word] if month := _number(word, _MONTHS):
            return _month(date(today.year - (month > today.month), month, 1))
        case [word, year] if (month := _number(word, _MONTHS)) and re.fullmatch("[0-9]{4}", year):
            return _month(date(int(year), month, 1))
        case ["this" | "last" as which, "week"]:
            monday = today - timedelta(today.weekday() + 7 * (which == "last"))
            return monday, monday + timedelta(7)
        case ["this" | "last" as which, "month"]:
            return _month(today if which == "this" else today - timedelta(today.day))
    return None


def _number(word: str, names: str) -> int | None:
    return next((number for number, name in enumerate(names.split(), 1) if word in (name, name[:3])), None)


def _day(day: date) -> tuple[date, date]:
    return day, day + timedelta(1)


def _month(day: date) -> tuple[date, date]:
    first = day.replace(day=1)
    return first, (first + timedelta(31)).replace(day=1)


def _milliseconds(instant: datetime) -> int:
    return int(instant.replace(microsecond=0).timestamp()) * 1000 + instant.microsecond // 1000
