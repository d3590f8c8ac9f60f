"""The rows that a source gave, as a file."""

import json
from typing import BinaryIO

from ...formats.rows import start_csv
from ...wire.file_jobs.queries import SaveRequest


def run(request: SaveRequest, inputs: list[BinaryIO], output: BinaryIO) -> int:
    rows = (tuple(json.loads(line)) for line in inputs[0])
    if request.save_as == "xlsx":
        from ..writers import workbook

        workbook.require_room(request.rows, len(request.headings))
        workbook.write_workbook(output, request.headings, rows)
    elif request.save_as == "parquet":
        from ..database import errors_explained
        from ..writers.parquet import write_rows_as_parquet

        with errors_explained():
            write_rows_as_parquet(output, request.headings, rows)
    else:
        write_row = start_csv(output, request.headings)
        for row in rows:
            write_row(row)
    return request.rows
