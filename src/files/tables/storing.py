"""Putting the data rows of a file into DuckDB, where its columns are then typed."""

import json
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from ...wire.errors import InvalidRequest
from ...wire.file_jobs.tables import ColumnOverride, Overrides
from .cells import filled, shown
from .columns import Choices, Typed
from .extra_rows import Body, NeedsCloserLook, among, extra_rows, odd_cells
from .grid import HEAD_ROWS, Grid
from .guesses import guess
from .header import find_header, unique_names
from .sql import identifier, one_row, trimmed


@dataclass
class Cells:
    """A table's data in DuckDB, before its columns have types."""

    rows: str  # SQL that follows FROM, and ends in a condition
    columns: dict[str, str]  # SQL by name
    notes: list[str]
    usual_mark: str | None
    unread: list[str] = field(default_factory=list)
    typed: dict[str, Choices] = field(default_factory=dict)  # the columns that are no longer text


def store_grid(db: DuckDBPyConnection, table: str, grid: Grid, overrides: Overrides, used: set[str] | None) -> Cells:
    if not any(map(filled, grid.head)):
        raise InvalidRequest("The file is empty." if grid.separator else f"Nothing is in the {grid.notes[0]}.")
    width = grid.width()
    header = find_header(grid.head[: overrides.last_row or None], width, overrides.header_row)
    names = unique_names(header.names)
    sample = grid.head[header.first_row : overrides.last_row or None][:HEAD_ROWS]
    is_all = used is None or not grid.middle
    stored = [i for i in range(width) if is_all or names[i].lower() in (used or ()) or not header.names[i]] or [0]
    wanted, guesses = column_overrides(names, overrides), {}
    for index in [] if is_all else stored:
        values = [row[index] for row in sample if len(row) > index and row[index]]
        if header.names[index] and (guessed := guess(f"c{index}", values, wanted[names[index]])):
            guesses[index] = guessed
    misfits = [f"(c{index} IS NOT NULL AND ({it.holds}) IS NOT TRUE)" for index, it in guesses.items()]
    select = [f"typed_c{index} AS c{index}" if index in guesses else f"c{index}" for index in stored]
    select += [f"{odd_cells(width, header, sample)} AS odd", f"{' OR '.join(misfits) or 'false'} AS misfit"]
    added = [f"{it.value} AS typed_c{index}" for index, it in guesses.items()]
    grid.store(db, table, ", ".join(select), header.first_row, added)

    (count,) = one_row(db, f"SELECT count(*) FROM {table}")
    if overrides.last_row:
        count = max(0, min(count, overrides.last_row - header.first_row))
    found = db.execute(f"SELECT rowid, odd FROM {table} WHERE odd IS NOT NULL AND rowid < {count}").fetchall()
    odd = {at: [cell or "" for cell in json.loads(row)] for at, row in found}
    body = Body(db, table, header, sample, [index for index in stored if index not in guesses], count)
    extra, notes = extra_rows(body, odd, keep_all=overrides.keep_all_rows)
    while count - 1 in extra:
        count -= 1
        extra.remove(count)
    rows = f"{table} WHERE rowid < {count}" + (f" AND rowid NOT IN {among(extra)}" if extra else "")
    if guesses and one_row(db, f"SELECT 1 FROM {rows} AND misfit LIMIT 1"):
        raise NeedsCloserLook

    columns = {}
    for index in stored:
        query = f"SELECT rowid, c{index} FROM {rows} AND {trimmed(f'c{index}')} IS NOT NULL LIMIT 1"
        value = () if header.names[index] else one_row(db, query)
        if value and 0 < len(header.cells) <= index and not overrides.keep_all_rows:
            raise InvalidRequest(
                f"Row {header.first_row + value[0] + 1} has more cells than the header, such as {shown(value[1])}: "
                f"a {grid.separator!r} in a value may lack quotes. Fix the row, or set `separator` or `headerRow`. "
                "`keepAllRows` reads the extra cells as columns."
            )
        if value or header.names[index]:
            columns[names[index]] = f"c{index}"
    unread = [name for index, name in enumerate(names) if index not in stored]
    # Where commas part the cells, numbers have a decimal point unless a column shows otherwise.
    usual_mark = "." if grid.separator == "," else None
    typed = {names[index]: it.choices for index, it in guesses.items()}
    return Cells(rows, columns, grid.notes + header.notes + notes, usual_mark, unread, typed)


def cells_of_records(db: DuckDBPyConnection, table: str, notes: list[str], retyped: tuple[str, ...]) -> Cells:
    stored = db.sql(f"FROM {table}")
    columns = {name: f"c{index}" for index, name in enumerate(stored.columns)}
    kinds = zip(stored.columns, map(str, stored.types), strict=True)
    typed = {name: Choices({"": Typed(columns[name])}) for name, kind in kinds if kind not in retyped}
    select = ", ".join(f"{identifier(n)}{'' if n in typed else '::VARCHAR'} AS {cell}" for n, cell in columns.items())
    return Cells(f"(SELECT {select} FROM {table}) WHERE true", columns, notes, ".", typed=typed)


def column_overrides(names: list[str], overrides: Overrides) -> dict[str, ColumnOverride]:
    given = {column.name.strip().lower(): column for column in overrides.columns}
    if unknown := given.keys() - {name.lower() for name in names}:
        raise InvalidRequest(f"`columns` names {min(unknown)!r}, but the columns are {', '.join(map(repr, names))}.")
    own = {name: given.get(name.lower(), ColumnOverride(name)) for name in names}
    return {
        name: ColumnOverride(name, it.type, it.decimal or overrides.decimal, it.date_order or overrides.date_order)
        for name, it in own.items()
    }
