"""Lengths of time, as people type and read them."""

import re
from fractions import Fraction

EXAMPLES = "90s, 15 min, 1h30m, 1.5 hours, 3 days or 1w"

_SPELLINGS = {
    604_800: ("w", "wk", "wks", "week", "weeks"),
    86_400: ("d", "day", "days"),
    3600: ("h", "hr", "hrs", "hour", "hours"),
    60: ("m", "min", "mins", "minute", "minutes"),
    1: ("s", "sec", "secs", "second", "seconds"),
}
_UNIT_SECONDS = {spelling: seconds for seconds, spellings in _SPELLINGS.items() for spelling in spellings}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([A-Za-z]+)"


def parse_seconds(text: str) -> int | None:
    """The whole seconds in a duration, or None if the text is no clear one."""
    text = " ".join(text.split())
    text = re.sub("^(?:an? )?(?=(?:second|minute|hour|day|week)$)", "1", text, flags=re.IGNORECASE)
    if not re.fullmatch(f"{_PART}(?:,? ?(?:and )?{_PART})*", text):
        return None
    parts = re.findall(_PART, text)
    # A lone capital M means months as often as minutes.
    if any(unit == "M" or unit.lower() not in _UNIT_SECONDS for _, unit in parts):
        return None
    seconds = sum(Fraction(number) * _UNIT_SECONDS[unit.lower()] for number, unit in parts)
    return int(seconds) if seconds % 1 == 0 else None


def duration_text(seconds: int) -> str:
    """A duration in the largest unit that divides it."""
    return next(f"{seconds // size}{spellings[0]}" for size, spellings in _SPELLINGS.items() if seconds % size == 0)


def about(seconds: float) -> str:
    """A duration, rounded in the largest unit of which it has two."""
    size = next((size for size in _SPELLINGS if seconds >= 2 * size), None)
    return f"{round(seconds / size)} {_SPELLINGS[size][-1]}" if size else "second"
