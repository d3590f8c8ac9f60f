import csv
import io
import tempfile
from typing import BinaryIO

from duckdb import DuckDBPyConnection
from python_calamine import CalamineWorkbook

from ...wire.tables import Column, Overrides, Reading
from ...wire.text_files import decode_text


def load_table(
    db: DuckDBPyConnection, name: str, file: BinaryIO, path: str, overrides: Overrides, sql: str | None = None
) -> Reading:
    """Make the table `name` from an open file, before `db` is locked. `path` only tells the format.

    Given the `sql` that will run, columns that it cannot use may be left out, which is faster.
    """
    with tempfile.NamedTemporaryFile("w") as copy:
        if path.endswith((".parquet", ".json")):
            source = f"read_{path.rpartition('.')[2]}('/dev/fd/{file.fileno()}')"
        else:
            csv.writer(copy).writerows(first_rows(file, path, 10**9, overrides.sheet))
            copy.flush()
            source = f"read_csv('{copy.name}')"
        db.sql(f"FROM {source}").create(name)
    table = db.table(name)
    return Reading(len(table), [Column(n, str(t)) for n, t in zip(table.columns, table.types, strict=True)], [])


def first_rows(file: BinaryIO, path: str, most: int, sheet: str | None = None) -> list[list[str]]:
    """The first rows of a CSV file or a sheet that are not empty, as text and as written, titles included."""
    file.seek(0)
    if path.lower().endswith((".xlsx", ".xls", ".ods")):
        book = CalamineWorkbook.from_filelike(file)
        rows = book.get_sheet_by_name(sheet or book.sheet_names[0]).to_python(nrows=most)
        return [[str(cell) for cell in row] for row in rows]
    return list(csv.reader(io.StringIO(decode_text(file.read()))))[:most]
