"""Where a table begins among the first rows of a file, and what its columns are called."""

import re
from dataclasses import dataclass
from itertools import pairwise

from ...wire.errors import InvalidRequest
from .cells import CURRENCY, MEASURE, filled, is_value, kind_of, shown, written
from .grid import HEAD_ROWS

Rows = list[list[str]]

_UNIT = re.compile(rf"\(.*\)|\[.*\]|(in )?({CURRENCY}|{MEASURE}|%)")
_MOST_TITLE_ROWS = 30


@dataclass
class Header:
    cells: list[str]  # as written; none if the table has no header
    names: list[str]  # empty where a column has none
    first_row: int  # the index of the first row of data
    notes: list[str]


def find_header(head: Rows, width: int, header_row: int | None) -> Header:
    if header_row and header_row > len(head):
        raise InvalidRequest(f"`headerRow` is {header_row}, but the file has {len(head)} rows.")
    rows = [row + [""] * (width - len(row)) for row in head[: (header_row or 0) + HEAD_ROWS]]
    if header_row == 0:
        return Header([], [""] * width, 0, ["no header"])
    at = header_row - 1 if header_row else _top(rows)
    above = [row for row in rows[:at] if filled(row)]
    notes = [f"left out above the table: {', '.join(shown(filled(row)[0]) for row in above[:3])}"] if above else []
    if not header_row and _is_data(rows[at], rows[at + 1 :]):
        return Header([], [""] * width, at, [f"no header: row {at + 1} looks like data (see `headerRow`)", *notes])
    names = [" ".join(written(cell).split()) for cell in rows[at]]
    if at and (len(filled(rows[at - 1])) > 1 or not written(rows[at - 1][0])):
        names = _with_groups(names, rows[at - 1])
    header = Header(head[at], names, at + 1, [f"header in row {at + 1}", *notes])
    units = rows[at + 1] if at + 1 < len(rows) else []
    are_units = all(_UNIT.fullmatch(cell) or kind_of(cell) == "missing" for cell in filled(units))
    if are_units and _heads_values(units, rows[at + 2 :]):
        header.first_row += 1
        header.notes.append(f"row {at + 2} holds units: {', '.join(map(shown, filled(units)))}")
    return header


def unique_names(names: list[str]) -> list[str]:
    """Names for SQL, which ignores letter case: `column3` for none, and `name_2` for a repeat."""
    given, taken, unique = {name.lower() for name in names}, set(), []
    for index, name in enumerate(names):
        base = new = name or f"column{index + 1}"
        count = 1
        while new.lower() in taken or (new != name and new.lower() in given):
            count += 1
            new = f"{base}_{count}"
        taken.add(new.lower())
        unique.append(new)
    return unique


def value_columns(rows: Rows) -> set[int]:
    """The columns that mostly hold numbers or dates."""
    votes: dict[int, int] = {}
    for row in [row for row in rows[:HEAD_ROWS] if len(filled(row)) > 1][:20] or rows[:20]:
        for index, cell in enumerate(row):
            votes[index] = votes.get(index, 0) + is_value(cell) - (kind_of(cell) == "label")
    return {index for index, vote in votes.items() if vote > 0}


def _top(rows: Rows) -> int:
    """The index of the table's first row: the first wide one, unless a better header follows it."""
    counts = [0 if row[0].startswith("# ") and not filled(row[2:]) else len(filled(row)) for row in rows]
    widths = sorted(filter(None, counts)) or [0]
    usual = widths[len(widths) * 3 // 4]
    top = next((index for index, count in enumerate(counts) if count * 2 > usual or count > 2), 0)
    for index in range(top + 1, min(top + _MOST_TITLE_ROWS, len(rows))):
        row, widest = rows[index], max(counts[top:index])
        if counts[index] < max(widest, 2) or not _is_names(row):
            continue
        is_wider, after_gap = counts[index] > widest, not counts[index - 1]
        has_repeats = len(set(filled(rows[top]))) < counts[top] and len(set(filled(row))) == counts[index]
        under_groups = index == top + 1 and (is_wider or has_repeats)
        between = rows[top + 1 : index]
        top_heads_data = sum(any(map(is_value, row)) for row in between) > 1 and _heads_values(rows[top], between)
        is_detail = filled(rows[top])[0].endswith(":") if counts[top] else True
        under_details = (is_wider and widest <= 2) or is_detail or (after_gap and (is_wider or not top_heads_data))
        is_set_off = is_wider and after_gap and widest <= 2  # enough even for a table of words alone
        if is_set_off or ((under_groups or under_details) and _heads_values(row, rows[index + 1 :])):
            top = index
    return top


def _is_names(row: list[str]) -> bool:
    kinds = [kind_of(cell) for cell in filled(row)]
    return "label" in kinds and set(kinds) <= {"label", "year"} and kinds.count("year") != 1


def _heads_values(row: list[str], below: Rows) -> bool:
    """Whether the row has words, and no number, over the columns of values."""
    kinds = {kind_of(row[index]) for index in value_columns(below)} if row else set()
    return "label" in kinds and not kinds & {"number", "date"}


def _is_data(row: list[str], below: Rows) -> bool:
    values = [index for index, cell in enumerate(row) if is_value(cell)]
    if not values or any(kind_of(row[index]) == "label" for index in value_columns(below)):
        return False
    steps = [int(cell) for index in values if (cell := written(row[index])).isdecimal()]
    gaps = [b - a for a, b in pairwise(steps)]
    are_years = all(kind_of(row[index]) == "year" for index in values) and set(gaps) in ({1}, {-1})
    if len(values) < len(row) and (are_years or (len(gaps) > 1 and set(gaps) == {1})):
        return False  # weeks, years or sizes across the top
    return all(kind_of(row[index]) in {kind_of(other[index]) for other in below[:20]} for index in values)


def _with_groups(names: list[str], groups: list[str]) -> list[str]:
    """Names that are missing or repeated take the name above them, which reaches right as a merged cell does."""
    joined, group = [], ""
    for name, above in zip(names, map(written, groups), strict=True):
        group = above or group
        joined.append(above if not name else f"{group} {name}".strip() if names.count(name) > 1 else name)
    return joined
