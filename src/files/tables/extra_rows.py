"""The rows under a header that are not data: empty rows, totals, repeated headers and notes."""

import re
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from ...wire.errors import InvalidRequest
from .cells import SPACES, filled, is_value, kind_of, shown, written
from .header import Header, Rows, value_columns
from .numbers import MARKS, number_text
from .sql import literal, matches, one_row

_WORD = (
    "(?:(?:grand|sub|sous|overall)[- ]?)?(?:totals?|totaal|totale|totaux|totalt)(?: général| general| geral)?|sum|summa"
    "|suma|somme|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt(?:ergebnis|betrag)?|razem|итого|всего|合計|合计|小計|总计"
)
_TOTAL = re.compile(rf"(?i)\W*(?:{_WORD})\W*")
_MAYBE_TOTAL = rf"(?is)[ *]*(?:{_WORD})(?:[ :*(.].*)?|.* (?:{_WORD})[ :*]*"
_STATISTIC = re.compile(r"(?i)(average|avg|mean|median|min|max|count|durchschnitt|mittelwert|moyenne)\W*")
_NOTE = re.compile(
    r"(?is)[*#†©].*|\(?\d+ (rows?|records?)\b.*|[-=_ ]{3,}|\w[\w ]*: .*|\S+( \S+){5,}"
    r"|(sources?|notes?|quelle|generated|exported|printed|end of|page \d+|confidential)\b.*"
)


class NeedsCloserLook(Exception):
    """A quick reading, of the columns that a query uses, does not settle how to read the table."""


@dataclass
class Body:
    """The stored rows under a header."""

    db: DuckDBPyConnection
    table: str
    header: Header
    sample: Rows
    columns: list[int]  # that are stored as text
    count: int


def odd_cells(width: int, header: Header, sample: Rows) -> str:
    """SQL for all the cells of a row that may be no data, and NULL for the others, which nobody looks at again."""
    cells = [f"c{index}" for index in range(width)]
    used = [index for index in range(width) if any(filled(row[index : index + 1]) for row in sample)] or [0]
    first = cells[used[0]]
    has_gap = " OR ".join(f"c{index} IS NULL" for index in used) + f" OR prefix({first}, ' ')"
    count = f"list_count(list_filter([{', '.join(cells)}], lambda cell: trim(cell, '{SPACES}') <> ''))"
    labels = " OR ".join(matches(f"c{index}", _MAYBE_TOTAL) for index in used[:6])
    sparse = f"{count} <= {max(1, min(2, len(used) - 3))} OR {first} IS NULL OR {labels}"
    repeat = f"{first} = {literal(header.cells[used[0]])}" if used[0] < len(header.cells) else "false"
    labelled = f"CASE WHEN {first} >= ':' OR suffix({first}, 'al') THEN {matches(first, _MAYBE_TOTAL)} END"
    odd = f"CASE WHEN {repeat} THEN true WHEN {has_gap} THEN {sparse} ELSE {labelled} END"
    return f"CASE WHEN {odd} THEN to_json([{', '.join(cells)}])::VARCHAR END"


def extra_rows(body: Body, odd: dict[int, list[str]], *, keep_all: bool) -> tuple[set[int], list[str]]:
    """The `rowid`s to leave out, and notes that say which they are."""
    empty = {at for at, row in odd.items() if not filled(row)}
    if keep_all:
        return empty, []
    rows = {at: row for at, row in odd.items() if at not in empty}
    values = value_columns(body.sample)
    repeats = {at for at, row in rows.items() if filled(row) == filled(body.header.cells)}
    notes = _notes(body, rows, empty, values)
    others = empty | repeats | notes
    totals = _totals(body, {at: row for at, row in rows.items() if at not in others}, others, values)
    _refuse_second_table(body, {at + 1 for at in empty | notes} - others - totals, values)
    said = []
    for what, found in (("totals", totals), ("notes", notes), ("repeated headers", repeats)):
        if found:
            named = [f"row {body.header.first_row + at + 1} {shown(filled(rows[at])[0])}" for at in sorted(found)[:3]]
            more = f" and {len(found) - 3} more" if len(found) > 3 else ""
            said.append(f"left out as {what} (see `keepAllRows`): {', '.join(named)}{more}")
    return others | totals, said


def _first(row: list[str]) -> int:
    return next(index for index, cell in enumerate(row) if written(cell))


def _notes(body: Body, rows: dict[int, list[str]], empty: set[int], values: set[int]) -> set[int]:
    if len(filled(body.header.cells or body.sample[0])) < 2:
        return set()
    start = min((_first(row) for row in body.sample if filled(row)), default=0)
    worded = {at: row for at, row in rows.items() if _first(row) == start and kind_of(row[start]) == "label"}
    notes = {at for at, row in worded.items() if len(filled(row)) == 1 and start in values}
    end = body.count
    while end - 1 in empty or end - 1 in worded:
        end -= 1
    is_apart = False
    for at in range(end, body.count):
        cells = filled(rows.get(at, []))
        if not cells or _TOTAL.fullmatch(cells[0]):
            is_apart = at > 0
        elif (len(cells) == 1 and (is_apart or _NOTE.fullmatch(cells[0]))) or (
            len(cells) == 2 and is_apart and (cells[0].endswith(":") or start in values)
        ):
            notes.add(at)
    return notes


def _totals(body: Body, rows: dict[int, list[str]], others: set[int], values: set[int]) -> set[int]:
    """A row is a total if its label and its shape say so. Where they leave a doubt, it must add up."""
    last = next((at for at in reversed(range(body.count)) if at not in others), -1)
    data = [row for at, row in enumerate(body.sample) if at not in rows and at not in others]
    full = {i for i in range(len(body.header.names)) if data and all(filled(row[i : i + 1]) for row in data)}
    could_be = re.compile(_MAYBE_TOTAL)
    plain = {at for at, row in rows.items() if _TOTAL.fullmatch(filled(row)[0])}
    totals, doubtful = set(), {}
    for at, row in rows.items():
        has_gap = any(not written(row[index]) for index in full)
        labels = [cell for cell in filled(row) if kind_of(cell) == "label"]
        is_named = any(could_be.fullmatch(label) for label in labels)
        is_misplaced = _first(row) in values and could_be.fullmatch(filled(row)[0])
        is_statistic = has_gap and _STATISTIC.fullmatch(filled(row)[0]) and at >= last - 5
        is_bare_end = plain == {last} and len(labels) == 1  # `Total,France,70` may be a company
        if is_misplaced or is_statistic or (at in plain and (has_gap or is_bare_end)):
            totals.add(at)
        elif is_named or (at == last and has_gap and not labels):
            doubtful[at] = has_gap or at in plain or any(_TOTAL.fullmatch(label.split()[-1]) for label in labels)
    return totals | _adding_up(body, doubtful, totals, others, values) if doubtful else totals


def _adding_up(body: Body, doubtful: dict[int, bool], totals: set[int], others: set[int], values: set[int]) -> set[int]:
    """The doubtful rows that hold the sum of their group or of all above. A likely one may sum a single row."""
    if not values <= set(body.columns):
        raise NeedsCloserLook
    amounts = [f"try_cast({number_text(f'c{index}', mark)} AS DOUBLE)" for index in values for mark in MARKS]
    if not amounts:
        return set()
    sums = ", ".join(
        f"coalesce(sum({amount}) FILTER (rowid NOT IN {among(totals | others)}) OVER above, 0)" for amount in amounts
    )
    found = body.db.execute(
        f"SELECT rowid, [{', '.join(amounts)}], [{sums}] FROM {body.table} "
        "WINDOW above AS (ORDER BY rowid ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) "
        f"QUALIFY rowid IN {among(totals | set(doubtful))} ORDER BY rowid"
    ).fetchall()
    adding_up, previous = set(), -1
    counted = before_group = [0.0] * len(amounts)  # what totals added to the running sums, and the sums at the last
    for at, own, running in found:
        above = [total - extra for total, extra in zip(running, counted, strict=True)]
        if at in doubtful:
            group = [total - before for total, before in zip(above, before_group, strict=True)]
            choices = [above] * (at > 1 or doubtful[at]) + [group] * (at - previous > 2 or doubtful[at])
            # Each column comes twice, once for each decimal mark.
            equal = [bool(a) and any(abs(a - sums[i]) < 0.011 for sums in choices) for i, a in enumerate(own)]
            agreeing = sum(any(equal[i : i + 2]) for i in range(0, len(own), 2))
            present = sum(any(own[i : i + 2]) for i in range(0, len(own), 2))
            if not agreeing or (agreeing < present and not doubtful[at]):
                continue
            adding_up.add(at)
            counted = [extra + (amount or 0) for extra, amount in zip(counted, own, strict=True)]
        before_group, previous = above, at
    return adding_up


def _refuse_second_table(body: Body, after_gaps: set[int], values: set[int]) -> None:
    after_gaps = {at for at in after_gaps if 1 < at < body.count - 1}
    if not after_gaps or not values:
        return
    if not values <= set(body.columns):
        raise NeedsCloserLook
    cells = ", ".join(f"c{index}" for index in sorted(values))
    query = f"SELECT list([{cells}] ORDER BY rowid), list(rowid ORDER BY rowid) FROM {body.table} WHERE rowid IN "
    for row, at in zip(*one_row(body.db, query + among(after_gaps)), strict=True):
        if "label" in map(kind_of, row) and not any(map(is_value, row)):
            number = body.header.first_row + at + 1
            raise InvalidRequest(
                f"A second table seems to begin in row {number}, at {shown(filled(row)[0])}. Set `lastRow` to "
                f"{number - 1} for the first, `headerRow` to {number} for the second, or `keepAllRows` if they are one."
            )


def among(rowids: set[int]) -> str:
    """SQL for the right side of `rowid IN`."""
    listed = ",".join(map(str, sorted(rowids))) or "-1"
    return f"({listed})" if len(rowids) < 5 else f"(SELECT unnest('[{listed}]'::BIGINT[]))"
