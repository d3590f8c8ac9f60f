"""SQL that reads dates as people write them. A cell is given as an SQL expression."""

from .cells import SPACES
from .sql import literal, matches

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTHS = (
    "january januar janner janvier janv enero gennaio janeiro januari",
    "february februar fevrier fevr febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet juil julio luglio julho",
    "august aout agosto augustus",
    "september sept septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_NUMBERS = {
    form: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for form in (name, name[:3])
    if form != "jui"
}
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_PART = r"(\d{1,4}|[a-z]{3,10})(?:st|nd|rd|th|er)?"
_GAP = r"(?: de |[-/., 年月]+)"
_DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}{_GAP}{_PART}{_GAP}(\d{{1,4}})[.日]?(?:[t, ]+({_TIME}))?$"
)
_ZONED = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
_TIME_FORMATS = [f"%Y-%m-%d {time}" for time in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%n", "%I:%M%p", "%I:%M:%S%p")]


def plain_date(cell: str, order: str, separator: str) -> str:
    """What `moment` gives for a date of digits with a whole year, at a fraction of the cost."""
    pattern = separator.join({"D": "%d", "M": "%m", "Y": "%Y"}[part] for part in order)
    return f"nullif(greatest(try_strptime({cell}, '{pattern}'), '0999-01-01') , '0999-01-01')"


def zoned_moment(cell: str) -> str:
    """A time with an offset, in UTC."""
    return f"CASE WHEN {matches(cell, _ZONED)} THEN make_timestamp(epoch_us(try_cast({cell} AS TIMESTAMPTZ))) END"


def moment(cell: str, order: str) -> str:
    """The TIMESTAMP, or NULL. `order` counts only where neither a whole year first nor a month's name tells it."""
    text = f"trim(regexp_replace(strip_accents(lower({cell})), '[{SPACES}]+', ' ', 'g'))"
    parts = f"regexp_extract({text}, {literal(_DATE)}, ['a', 'b', 'c', 'time'])"
    chosen = ", ".join(f"p.{'abc'[order.index(part)]}" for part in "YMD")
    is_version = matches(cell, r"\d\.\d+\.\d\d?|\d+\.\d\.\d\d?")
    ymd = (
        f"CASE WHEN {is_version} THEN NULL WHEN p.a >= 'a' THEN [p.c, p.a, p.b] "
        "WHEN length(p.a) = 4 THEN [p.a, p.b, p.c] "
        f"WHEN p.b >= 'a' THEN [p.c, p.b, p.a] ELSE [{chosen}] END"
    )
    year = "CASE length(d[1]) WHEN 4 THEN d[1] WHEN 2 THEN if(d[1] < '69', '20', '19') || d[1] END"
    month = f"coalesce({list(map(str, _NUMBERS.values()))}[list_position({list(_NUMBERS)}, d[2])], d[2])"
    time = "coalesce(nullif(replace(p.time, ' ', ''), ''), '0:00')"
    parsed = f"try_strptime({year} || '-' || {month} || '-' || d[3] || ' ' || {time}, {_TIME_FORMATS})::TIMESTAMP"
    return f"list_transform([{parts}], lambda p: list_transform([{ymd}], lambda d: {parsed})[1])[1]"


def serial_moment(number: str) -> str:
    """A spreadsheet's count of days."""
    days = f"try_cast({number} AS DOUBLE)"
    return (
        f"CASE WHEN {days} BETWEEN 61 AND 2958465 THEN TIMESTAMP '1899-12-30' + to_seconds(round({days} * 86400)) END"
    )
