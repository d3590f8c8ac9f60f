"""SQL over tables in files, and its whole result as a file."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import BinaryIO

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from ...formats.rows import Heading, Row, Spelled, Value, blob_as_hex, start_csv
from ...wire.errors import InvalidRequest
from ...wire.file_jobs.outcome import FileJobError
from ...wire.file_jobs.queries import NamedTable, QueryReply, QueryRequest
from ...wire.file_jobs.tables import Reading
from ...wire.limits import QUERY_BYTES, QUERY_ROWS
from ..database import connect, errors_explained, select
from ..tables import load_table
from ..writers.parquet import write_parquet

_SPELLED: dict[str, Spelled] = {
    "decimal": "decimal",
    "date": "date",
    "time": "time",
    "timestamp with time zone": "timestamptz",
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), "timestamp"),
}
_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_NATIVE = {"boolean", "double", "varchar", "blob", *_INTEGERS, *(f"u{name}" for name in _INTEGERS)}


def run(request: QueryRequest, inputs: list[BinaryIO], output: BinaryIO) -> QueryReply:
    with errors_explained():
        db = connect()
        readings = [_load(db, table, file, request.sql) for table, file in zip(request.tables, inputs, strict=True)]
        result = select(db, request.sql)
        headings = [
            Heading(name, _SPELLED.get(type.id)) for name, type in zip(result.columns, result.types, strict=True)
        ]
        head: list[Row] = []
        count = 0

        def noted(rows: Iterator[Row]) -> Iterator[Row]:
            nonlocal count
            for count, row in enumerate(rows, 1):
                if count <= QUERY_ROWS + 1:
                    head.append(row)
                yield row

        if request.save_as == "xlsx":
            from ..writers import workbook

            workbook.require_room(len(result.limit(workbook.SHEET_ROWS + 1)), len(headings))
            workbook.write_workbook(output, headings, noted(_rows(result)))
        elif request.save_as == "csv":
            write_row = start_csv(output, headings)
            for row in noted(_rows(result)):
                write_row(row)
        else:
            if request.save_as == "parquet":
                count = len(result := write_parquet(output, result))
            head += _rows(result.limit(QUERY_ROWS + 1))
        return QueryReply(readings, headings, list(_shown(head, headings)), count if request.save_as else None)


def _load(db: DuckDBPyConnection, table: NamedTable, file: BinaryIO, sql: str) -> Reading:
    try:
        with errors_explained():
            return load_table(db, table.name, file, table.path, table, sql)
    except (InvalidRequest, FileJobError) as error:
        raise FileJobError(str(error) if table.path in str(error) else f"{table.path}: {error}") from None


def _rows(result: DuckDBPyRelation) -> Iterator[Row]:
    """What is no plain value comes as DuckDB spells it. So does a FLOAT on its way, or 0.1 would gain digits."""
    casts = [
        "" if type.id in _NATIVE else "::VARCHAR::DOUBLE" if type.id == "float" else "::VARCHAR"
        for type in result.types
    ]
    yield from result.project(", ".join(f"#{number}{cast}" for number, cast in enumerate(casts, 1))).iter_rows()


def _shown(head: list[Row], headings: list[Heading]) -> Iterator[tuple[bool | int | float | str | None, ...]]:
    """No more rows than it takes to fill an answer."""
    characters = 0
    for row in head:
        yield (shown := tuple(_for_json(value, heading) for value, heading in zip(row, headings, strict=True)))
        if (characters := characters + sum(len(value) for value in shown if isinstance(value, str))) > QUERY_BYTES:
            return


def _for_json(value: Value, heading: Heading) -> bool | int | float | str | None:
    if isinstance(value, str) and heading.spelled == "decimal":
        if "." not in value:
            return int(value)
        return float(value) if Decimal(repr(float(value))) == Decimal(value) else value
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return blob_as_hex(value[:QUERY_BYTES] if isinstance(value, str | bytes) else value)
