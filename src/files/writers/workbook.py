"""A result as an xlsx workbook. What Excel would alter as a number or a date is written as text."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from typing import BinaryIO

from xlsxwriter import Workbook  # type: ignore[import-untyped]

from ...formats.rows import Heading, Row, Spelled, Value, blob_as_hex
from ...wire.file_jobs.outcome import FileJobError

SHEET_ROWS = 1_048_575  # below the header
SHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767
NUMBER_DIGITS = 15
SHOWN_DECIMALS = 6
MEASURED_ROWS = 200
WIDEST_CHARACTERS = 60

_FIRST_DAY = datetime(1900, 3, 1)  # Excel takes 1900 for a leap year
_OTHER_FORMATS = "Save it as .csv or .parquet, or ask for less."

Cell = bool | int | float | str | date | time


def require_room(rows: int, columns: int) -> None:
    if rows > SHEET_ROWS:
        raise FileJobError(f"An Excel sheet holds {SHEET_ROWS:,} rows below its header. {_OTHER_FORMATS}")
    if columns > SHEET_COLUMNS:
        raise FileJobError(f"An Excel sheet holds {SHEET_COLUMNS:,} columns. {_OTHER_FORMATS}")


def write_workbook(file: BinaryIO, headings: Sequence[Heading], rows: Iterable[Row]) -> None:
    book = Workbook(file, {"constant_memory": True})
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    style = cache(lambda pattern: book.add_format({"num_format": pattern}) if pattern else None)

    def write_text(row: int, column: int, text: str, *look: object) -> None:
        if len(text) > CELL_CHARACTERS // 2 and len(text.encode("utf-16-le")) // 2 > CELL_CHARACTERS:
            where = f"row {row + 1} of the column {headings[column].name[:WIDEST_CHARACTERS]!r}"
            raise FileJobError(
                f"An Excel cell holds {CELL_CHARACTERS:,} characters: {where} has more. {_OTHER_FORMATS}"
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would take it for its own markup
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], *look)
        else:
            sheet.write_string(row, column, text, *look)

    widths, number = [len(heading.name) + 2 for heading in headings], 0
    for column, heading in enumerate(headings):
        write_text(0, column, heading.name, bold)
    for number, values in enumerate(rows, 1):
        require_room(number, len(headings))
        for column, value in enumerate(values):
            if value is None:
                continue
            cell, pattern = _cell(value, headings[column].spelled)
            if isinstance(cell, str):
                write_text(number, column, cell, style("@"))  # so it stays text when someone edits it
            else:
                sheet.write(number, column, cell, style(pattern))
            if number <= MEASURED_ROWS or pattern:  # a number or a date that does not fit shows as ####
                widths[column] = max(widths[column], len(str(value)))
    for column, width in enumerate(widths):
        sheet.set_column(column, column, min(width, WIDEST_CHARACTERS) + 2)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, number, len(headings) - 1)
    book.close()


def _cell(value: Value, spelled: Spelled | None) -> tuple[Cell, str]:
    """The cell's value, and the pattern that shows it."""
    if isinstance(value, bool):
        return value, ""
    if isinstance(value, int) and abs(value) < 10**NUMBER_DIGITS:
        return value, "0"
    if isinstance(value, float) and math.isfinite(value):
        return value, ""
    if isinstance(value, str) and spelled:
        with suppress(ValueError, ArithmeticError):  # such as the date `infinity`
            return _parsed(value, spelled)
    return str(blob_as_hex(value)), ""


def _parsed(text: str, spelled: Spelled) -> tuple[Cell, str]:
    if spelled == "decimal":
        if abs(number := Decimal(text)) >= 10**NUMBER_DIGITS:
            return text, ""
        decimals = len(text.partition(".")[2])
        return float(number), f"{0:.{decimals}f}" if decimals <= SHOWN_DECIMALS else ""
    if spelled == "time":
        return time.fromisoformat(text), "hh:mm:ss"
    moment = datetime.fromisoformat(text).replace(tzinfo=None)  # Excel has no time zones
    if moment < _FIRST_DAY:
        return text, ""
    return moment, "yyyy-mm-dd" if spelled == "date" else "yyyy-mm-dd hh:mm:ss"
