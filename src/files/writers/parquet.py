"""A result as a Parquet file."""

import json
import shutil
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from ...formats.rows import Heading, Row
from ..database import connect
from ..tables.sql import identifier

DECIMAL_DIGITS = 38
LINE_BYTES = 2**27

_MADE, _ROWS = "result.parquet", "rows.jsonl"


def write_parquet(file: BinaryIO, result: DuckDBPyRelation) -> DuckDBPyRelation:
    """Return the file's rows. A database of its own writes them, so the one that ran the SQL needs no way to a file."""
    # DuckDB would store these, which every sum of integers is, as rounded floats.
    exact = [
        f"#{number}{f'::DECIMAL({DECIMAL_DIGITS}, 0)' if type.id.endswith('hugeint') else ''} AS {identifier(name)}"
        for number, (name, type) in enumerate(zip(result.columns, result.types, strict=True), 1)
    ]
    db = connect()
    _write(file, db.from_arrow(result.project(", ".join(exact)).__arrow_c_stream__()))
    return db.read_parquet(_MADE)


def write_rows_as_parquet(file: BinaryIO, headings: Sequence[Heading], rows: Iterable[Row]) -> None:
    """Each column gets the type that holds all of its values, which is text if no other does."""
    kinds: list[set[type]] = [set() for _ in headings]
    with open(_ROWS, "w") as texts:
        for row in rows:
            for seen, value in zip(kinds, row, strict=True):
                seen.add(type(value))
            print(json.dumps({"cells": [None if value is None else str(value) for value in row]}), file=texts)
    db = connect()
    db.execute(
        "CREATE TABLE given AS FROM read_json(?, format='nd', columns={cells: 'VARCHAR[]'}, maximum_object_size=?)",
        [_ROWS, LINE_BYTES],
    )
    columns = []
    for number, (heading, seen) in enumerate(zip(headings, kinds, strict=True), 1):
        cell = f"cells[{number}]"
        columns.append(f"{cell}::{_type(db, cell, heading, seen - {type(None)})} AS {identifier(heading.name)}")
    _write(file, db.table("given").project(", ".join(columns)))


def _type(db: DuckDBPyConnection, cell: str, heading: Heading, seen: set[type]) -> str:
    if heading.spelled == "decimal":
        ((scale,),) = db.sql(f"SELECT coalesce(max(len(split_part({cell}, '.', 2))), 0) FROM given").fetchall()
        wanted = f"DECIMAL({DECIMAL_DIGITS}, {scale})" if scale <= DECIMAL_DIGITS else "VARCHAR"
    elif heading.spelled:
        wanted = heading.spelled
    elif seen == {int, float}:
        rounded = db.sql(f"FROM given WHERE regexp_full_match({cell}, '-?[0-9]{{16,}}') LIMIT 1")
        return "VARCHAR" if len(rounded) else "DOUBLE"
    else:
        return (
            "BOOLEAN" if seen == {bool} else "BIGINT" if seen == {int} else "DOUBLE" if seen == {float} else "VARCHAR"
        )
    misfits = db.sql(f"FROM given WHERE {cell} IS NOT NULL AND TRY_CAST({cell} AS {wanted}) IS NULL LIMIT 1")
    return "VARCHAR" if len(misfits) else wanted


def _write(file: BinaryIO, rows: DuckDBPyRelation) -> None:
    rows.write_parquet(_MADE)
    with open(_MADE, "rb") as made:
        shutil.copyfileobj(made, file)
