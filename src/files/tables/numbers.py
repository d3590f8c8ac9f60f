"""SQL that reads numbers as people write them. A cell is given as an SQL expression."""

import re

from ...wire.file_jobs.tables import DecimalMark
from .cells import CURRENCY, MEASURE, SPACES, STORED
from .sql import literal, matches

MARKS: tuple[DecimalMark, ...] = (".", ",")
MOST_EXACT_PLACES = 10
GROUPING = {".": ",", ",": "."}
_WHOLE = r"0|[1-9]\d{0,14}"  # a leading zero or a sixteenth digit makes it an id


def _digits(mark: str, groupings: list[str], most_places: int = 0) -> str:
    grouped = [rf"[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+" for grouping in groupings]
    places = f"{{1,{most_places}}}" if most_places else "+"
    return rf"(?:{'|'.join([_WHOLE, *grouped])})(?:[{mark}]\d{places})?"


def plain_pattern(mark: str, most_places: int = 0) -> str:
    return "-?" + _digits(mark, [GROUPING[mark]], most_places)


def plain_marks(values: list[str]) -> list[str]:
    """The decimal marks with which all the values are plain numbers."""
    return [mark for mark in MARKS if all(re.fullmatch(plain_pattern(mark), value) for value in values)]


def plain_number_text(cell: str, mark: str) -> str:
    """What `number_text` gives for a plain number, at a fraction of the cost."""
    if mark == ",":
        return f"replace(replace({cell}, '.', ''), ',', '.')"
    return f"replace({cell}, ',', '')"


def number_text(cell: str, mark: str) -> str:
    """The number as DuckDB writes it, less its unit or percent sign; NULL if the cell is no number."""
    space = f"[{SPACES}]*"
    lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?|" * (mark == ".")
    digits = rf"(?:{lakhs}{_digits(mark, [GROUPING[mark], SPACES, chr(39) + '’'])}(?:[{mark}][-–])?|[{mark}]\d+)"
    before, after = f"(?:(?:{CURRENCY}){space})?", f"(?:{space}(?:{CURRENCY}|%)|[{SPACES}]+(?:{MEASURE}))?"
    minus = f"[-−–]{space}"
    negative = (
        rf"{minus}{before}{digits}{after}|{before}{minus}{digits}{after}|{before}{digits}{after}{space}[-−]"
        rf"|{before}{digits}[-−]{after}|\({space}{before}{digits}{after}{space}\)|{before}\({digits}\){after}"
    )
    exponent = rf"[-+]?(?:\d+[{mark}]\d+[eE][-+]?|\d+[eE][-+])\d+"
    phone = rf"\+[\d{SPACES}]{{8,}}"
    undotted = f"regexp_replace({cell}, '[rs][.]', '')"  # the point of `Fr.5` is no decimal point
    bare = f"regexp_extract({undotted}, '[{mark}]?\\d(?:.*\\d)?')"
    bare = f"replace(regexp_replace({bare}, '[^\\d{mark}]', '', 'g'), ',', '.')"
    bare = f"regexp_replace({bare}, '^\\.', '0.')"

    def fits(pattern: str) -> str:
        return matches(cell, f"{space}(?:{pattern}){space}")

    return (
        f"CASE WHEN suffix({cell}, '{STORED}') THEN try_cast(rtrim({cell}, '{STORED}') AS DOUBLE)::VARCHAR "
        f"WHEN {fits(phone)} THEN NULL "
        f"WHEN {fits('[+]?' + before + digits + after)} THEN {bare} "
        f"WHEN {fits(negative)} THEN '-' || {bare} "
        f"WHEN {fits(exponent)} "
        f"THEN regexp_replace(try_cast(replace({cell}, ',', '.') AS DOUBLE)::VARCHAR, '\\.0$', '') END"
    )


def unit_of(cell: str) -> str:
    return f"nullif(regexp_extract({cell}, {literal(f'({CURRENCY}|%)|[{SPACES}](?:{MEASURE})[{SPACES})-]*$')}), '')"


def number_type(whole_digits: int, places: int, *, has_exponent: bool) -> str:
    """An exact type, unless the values have more places than any amount of money."""
    if has_exponent or places > MOST_EXACT_PLACES or whole_digits + places > 38:
        return "DOUBLE"
    if whole_digits + places > 18:
        return f"DECIMAL(38,{places})"
    return f"DECIMAL(18,{places})" if places else "BIGINT"
