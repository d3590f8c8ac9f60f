"""From an open file to a table that SQL can name."""

from contextlib import suppress
from itertools import islice
from typing import BinaryIO

import duckdb
from duckdb import DuckDBPyConnection

from ...wire.errors import InvalidRequest
from ...wire.file_jobs.tables import Column, Overrides, Reading
from .cells import filled
from .columns import TextColumn, Typed, ambiguity, settle
from .delimited import delimited_rows, read_delimited
from .extra_rows import NeedsCloserLook
from .records import store_json, store_parquet
from .sheets import is_workbook, read_sheet, sheet_rows
from .sql import identifier, one_row
from .storing import Cells, cells_of_records, column_overrides, store_grid
from .usage import names_in


def load_table(
    db: DuckDBPyConnection, name: str, file: BinaryIO, path: str, overrides: Overrides, sql: str | None = None
) -> Reading:
    """Make the view `name` of an open file, before `db` is locked. `path` only tells JSON from CSV.

    Given the `sql` that will run, a column that it cannot use may stay ambiguous, and in a large file is not read.
    """
    db.execute("CREATE SCHEMA IF NOT EXISTS file_cells; SET preserve_insertion_order = true")
    table, used = f"file_cells.{identifier(name)}", names_in(db, sql)
    try:
        with suppress(NeedsCloserLook):
            return _make_view(db, name, _store(db, table, file, path, overrides, used), overrides, used)
        return _make_view(db, name, _store(db, table, file, path, overrides, None), overrides, used)
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        raise InvalidRequest(f"The file cannot be read as a table: {str(error).splitlines()[0]}") from None


def first_rows(file: BinaryIO, path: str, most: int, sheet: str | None = None) -> list[list[str]]:
    """The first rows of a CSV file or a sheet that are not empty, as text and as written, titles included."""
    rows = sheet_rows(file, sheet) if is_workbook(file) else delimited_rows(_bytes(file))
    return list(islice(filter(filled, rows), most))


def _bytes(file: BinaryIO, most: int = -1) -> bytes:
    file.seek(0)
    return file.read(most)


def _store(
    db: DuckDBPyConnection, table: str, file: BinaryIO, path: str, overrides: Overrides, used: set[str] | None
) -> Cells:
    if is_workbook(file):
        return store_grid(db, table, read_sheet(file, overrides.sheet), overrides, None)
    if _bytes(file, 5) == b"PAR1\x15" or path.lower().endswith(".parquet"):
        store_parquet(db, table, file, used)
        return cells_of_records(db, table, [], retyped=())
    if path.lower().endswith((".json", ".jsonl", ".ndjson")):
        notes = store_json(db, table, _bytes(file), overrides.encoding)
        return cells_of_records(db, table, notes, retyped=("VARCHAR", "DOUBLE"))
    try:
        return store_grid(db, table, read_delimited(_bytes(file), overrides), overrides, used)
    except duckdb.InvalidInputException:  # ragged rows or stray quotes, which the slower parser forgives
        return store_grid(db, table, read_delimited(_bytes(file), overrides, regular=False), overrides, used)


def _make_view(db: DuckDBPyConnection, name: str, cells: Cells, overrides: Overrides, used: set[str] | None) -> Reading:
    if not cells.columns:
        raise InvalidRequest("No table is in those rows. Check `headerRow` and `lastRow`.")
    wanted = column_overrides([*cells.columns, *cells.unread], overrides)
    texts = {title: TextColumn(db, cells.rows, cell, wanted[title]) for title, cell in cells.columns.items()}
    choices = {title: cells.typed.get(title) or text.choices() for title, text in texts.items()}
    if cells.unread and any(len(column.ways) > 1 for column in choices.values()):
        raise NeedsCloserLook
    select, notes = [], list(cells.notes)
    for title, column in choices.items():
        typed = settle(column, list(choices.values()), cells.usual_mark)
        if typed is None:
            if used is None or title.lower() in used:
                raise InvalidRequest(ambiguity(title, column))
            typed = Typed(texts[title].cell, f"is text until `{column.override}` says how to read it")
        select.append(f"{typed.value} AS {identifier(title)}")
        if typed.note:
            notes.append(f"{title}{' ' if typed.note.startswith(('is ', 'may ')) else ': '}{typed.note}")
    if cells.unread:
        notes.append(f"not read, as the query does not use them: {', '.join(cells.unread)}")
    db.execute(f"CREATE VIEW {identifier(name)} AS SELECT {', '.join(select)} FROM {cells.rows}")
    view = db.sql(f"FROM {identifier(name)}")
    columns = [Column(title, str(kind)) for title, kind in zip(view.columns, view.types, strict=True)]
    return Reading(one_row(db, f"SELECT count(*) FROM {cells.rows}")[0], columns, notes)
