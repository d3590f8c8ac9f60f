"""What a workbook or a Parquet file holds: enough to write a query."""

from collections.abc import Iterator
from typing import BinaryIO

from ...formats.phrases import clipped
from ...wire.errors import InvalidRequest
from ...wire.file_jobs.tables import Overrides
from ..database import connect, errors_explained
from ..tables import first_rows, load_table, sheet_names
from .unpacking import check_unpacked_size

FIRST_ROWS = 10
CELL_CHARACTERS = 200

_NO_COLUMN = "SELECT 1 FROM data"  # so an ambiguous column is reported, and does not refuse the sheet
_ADVICE = "Use query_files to see or add up the other rows.\n"


def workbook_summary(file: BinaryIO, path: str) -> Iterator[str]:
    check_unpacked_size(file, path)
    for sheet in sheet_names(file):
        try:
            rows = first_rows(file, path, FIRST_ROWS, sheet)
        except InvalidRequest as error:
            yield f'Sheet "{sheet}": {error}\n\n'
        else:
            yield f'Sheet "{sheet}": ' + (f"{_how_read(file, path, sheet)}\n{_lines(rows)}" if rows else "empty\n\n")
    yield _ADVICE


def parquet_summary(file: BinaryIO, path: str) -> Iterator[str]:
    with errors_explained(), connect() as db:
        reading = load_table(db, "data", file, path, Overrides())
        rows = db.sql(f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM data LIMIT {FIRST_ROWS}").fetchall()
    yield f"{reading}\n{_lines([[column.name for column in reading.columns], *map(list, rows)])}{_ADVICE}"


def _how_read(file: BinaryIO, path: str, sheet: str) -> str:
    with errors_explained(), connect() as db:
        try:
            return str(load_table(db, "data", file, path, Overrides(sheet=sheet), _NO_COLUMN))
        except InvalidRequest as error:
            return str(error)


def _lines(rows: list[list[str]]) -> str:
    return "Its first rows:\n" + "".join(f"| {' | '.join(map(_cell, row))} |\n" for row in rows) + "\n"


def _cell(text: str) -> str:
    return " ".join(clipped(text, CELL_CHARACTERS).splitlines()).replace("|", "\\|")
