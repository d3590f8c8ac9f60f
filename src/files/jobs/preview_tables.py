"""The start of a CSV file or of a workbook's sheets, as text."""

from typing import BinaryIO

from ...formats.phrases import clipped
from ...wire.file_jobs.documents import PreviewTables, ShownTable, ShownTables
from ..documents.unpacking import check_unpacked_size
from ..tables import first_rows, sheet_names

SHEETS = 10
ROWS = 201  # with the one that names the columns
COLUMNS = 100
CELL_CHARACTERS = 1000
TABLE_CHARACTERS = 100_000


def run(request: PreviewTables, inputs: list[BinaryIO], output: BinaryIO) -> ShownTables:
    (file,) = inputs
    check_unpacked_size(file, request.name)
    sheets: list[str | None] = [*sheet_names(file)] if request.is_workbook else [None]
    tables = [_shown(sheet, first_rows(file, request.name, ROWS + 1, sheet)) for sheet in sheets[:SHEETS]]
    return ShownTables(tables, len(sheets) - len(tables))


def _shown(sheet: str | None, rows: list[list[str]]) -> ShownTable:
    width = min(COLUMNS, max(map(len, rows), default=0))
    shown: list[list[str]] = []
    characters = 0
    for row in rows[:ROWS]:
        cells = [clipped(cell, CELL_CHARACTERS) for cell in row[:width]]
        shown.append(cells + [""] * (width - len(cells)))
        if (characters := characters + sum(map(len, cells))) > TABLE_CHARACTERS:
            break
    header = next((at for at, row in enumerate(shown) if 2 * sum(map(bool, row)) > width), 0)  # below any title
    return ShownTable(sheet, shown, header, len(shown) < len(rows) or any(any(row[width:]) for row in rows))
