"""A PNG of a Vega-Lite spec over a table."""

import json
import os
import struct
import time
from typing import BinaryIO

from ...wire.file_jobs.documents import DrawChart, Drawn
from ...wire.file_jobs.outcome import FileJobError
from ..charts.drawing import as_png
from ..charts.spec import Node, Spec
from ..database import connect, errors_explained
from ..tables import load_table
from ..tables.sql import identifier

CHART_ROWS = 20_000


def run(request: DrawChart, inputs: list[BinaryIO], output: BinaryIO) -> Drawn:
    # Vega reads a date as UTC and labels it in local time, which west of Greenwich is the day before.
    os.environ["TZ"] = "UTC"
    time.tzset()
    spec, path = Spec(request.spec), request.data.path
    with errors_explained(), connect() as db:
        used = ", ".join(["1", *map(identifier, spec.possible_columns())])
        reading = load_table(db, "data", inputs[0], path, request.data, f"SELECT {used} FROM data")
        if reading.rows > CHART_ROWS:
            raise FileJobError(
                f"{path} has {reading.rows:,} rows, and a chart takes {CHART_ROWS:,}. "
                "Sum them up with query_files and saveAs, and draw that file."
            )
        spec.check_fields(reading, path)
        db.execute("SET TimeZone = 'UTC'")
        lines = db.sql('SELECT to_json("the row") FROM data AS "the row"').fetchall()
    rows = [json.loads(line, parse_constant=lambda _: None) for (line,) in lines]
    columns = [column.name for column in reading.columns]
    for field in spec.fields_of_type("temporal").intersection(columns):
        _years_as_dates(rows, field)
    output.write(png := as_png(spec.over(rows, columns)))
    width, height = struct.unpack(">II", png[16:24])
    return Drawn(width, height, str(reading))


def _years_as_dates(rows: list[Node], field: str) -> None:
    """Vega would take 2026 for milliseconds since 1970."""
    filled = [row for row in rows if row[field] is not None]
    if all(isinstance(row[field], int | float) and row[field] in range(1000, 10_000) for row in filled):
        for row in filled:
            row[field] = f"{row[field]:.0f}-01-01"
