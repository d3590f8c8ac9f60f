"""The cells of a sheet of an xlsx, xls or ods workbook."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import BinaryIO
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError
from python_calamine import SheetTypeEnum as Type
from python_calamine import SheetVisibleEnum as Visibility

from ...wire.errors import InvalidRequest
from .cells import STORED, filled, is_value, kind_of
from .grid import HEAD_ROWS, Grid

_ERROR = re.compile(rb'<c [^>]*\bt="e"')
_UNCALCULATED = re.compile(rb'<c (?![^>]*\bt="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def is_workbook(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def sheet_names(file: BinaryIO) -> list[str]:
    """A workbook's visible sheets."""
    with _opened(file) as book:
        return _visible(book)


def read_sheet(file: BinaryIO, name: str | None) -> Grid:
    with _opened(file) as book:
        sheet = _chosen(book, name)
        rows = _rows(sheet)
        notes = [f"sheet {sheet.name!r}"]
        if others := [other for other in _visible(book) if other != sheet.name]:
            notes[0] += f" (`sheet` can also be {', '.join(map(repr, others))})"
        if _fill_merged(rows, sheet):
            notes.append("merged labels repeated on each of their rows")
    return Grid(rows, notes=notes + _cells_without_value(file, sheet.name))


def sheet_rows(file: BinaryIO, name: str | None) -> Iterator[list[str]]:
    """A sheet's rows, for showing."""
    with _opened(file) as book:
        rows = _chosen(book, name).to_python()
    return ([_text(cell).removesuffix(STORED) for cell in row] for row in rows)


@contextmanager
def _opened(file: BinaryIO) -> Iterator[CalamineWorkbook]:
    file.seek(0)
    try:
        with CalamineWorkbook.from_filelike(file) as book:
            yield book
    except PasswordError:
        raise InvalidRequest("The workbook has a password. Save a copy without one.") from None
    except CalamineError as error:
        raise InvalidRequest(f"The file is damaged, or is no workbook: {error}.") from None


def _visible(book: CalamineWorkbook) -> list[str]:
    return [s.name for s in book.sheets_metadata if s.visible == Visibility.Visible and s.typ == Type.WorkSheet]


def _chosen(book: CalamineWorkbook, name: str | None) -> CalamineSheet:
    if name is not None:
        for found in book.sheet_names:
            if found.strip().casefold() == name.strip().casefold():
                return book.get_sheet_by_name(name if name in book.sheet_names else found)
        raise InvalidRequest(f"The workbook has no sheet {name!r}. It has {', '.join(map(repr, _visible(book)))}.")
    sheets = []
    for sheet in map(book.get_sheet_by_name, _visible(book)):
        if sum(len(filled(row)) > 1 for row in _rows(sheet, HEAD_ROWS)) > 1:
            return sheet
        sheets.append(sheet)
    if not sheets:
        raise InvalidRequest("The workbook has no visible sheet. Name a hidden one with `sheet`.")
    return max(sheets, key=lambda sheet: (sheet.width > 1, sheet.height))


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[str]]:
    return [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=most)]


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 2**63:
            return str(int(cell))
        return f"{cell:.15g}{STORED}"  # a spreadsheet shows 15 digits, and the rest is the noise of binary fractions
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _fill_merged(rows: list[list[str]], sheet: CalamineSheet) -> bool:
    """Repeat a label down the rows that it spans. An amount is not repeated: it would be summed twice."""
    changed = False
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]):
            cell = rows[top][left]
            is_key = not filled(rows[top][:left]) and not cell.endswith(STORED)
            if is_key or not is_value(cell) or kind_of(cell) == "date":
                for row in rows[top + 1 : bottom + 1]:
                    if filled(row):
                        row[left], changed = cell, True
    return changed


def _cells_without_value(file: BinaryIO, name: str) -> list[str]:
    """Notes on the cells of an xlsx sheet that calamine gives as empty although they are not."""
    try:
        with zipfile.ZipFile(file) as book:
            sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            ids = {value for s in sheets if s.get("name") == name for key, value in s.items() if key.endswith("}id")}
            links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
            targets = [link.attrib["Target"] for link in links if link.get("Id") in ids]
            xml = book.read("xl/" + targets[0].removeprefix("/xl/"))
    except (zipfile.BadZipFile, LookupError):
        return []  # another format
    counts = {
        "error cells, such as #DIV/0!,": len(_ERROR.findall(xml)),
        "formulas that were saved without a result": len(_UNCALCULATED.findall(xml)) if b"<f" in xml else 0,
    }
    return [f"{what} are NULL: {count}" for what, count in counts.items() if count]
