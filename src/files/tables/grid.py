"""The cells of a CSV file or a sheet, on their way into DuckDB as text."""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from ...wire.errors import InvalidRequest
from .sql import literal

HEAD_ROWS = 200  # in which the header is looked for
MOST_COLUMNS = 2000
LONGEST_ROW_BYTES = 2_000_000
_PIECE_CHARACTERS = 2**16


@dataclass
class Grid:
    """The rows are `head`, then the lines of `middle`, which only DuckDB parses, then `tail`."""

    head: list[list[str]]
    middle: str = ""
    tail: list[list[str]] = field(default_factory=list)
    separator: str | None = None  # a sheet has none
    notes: list[str] = field(default_factory=list)

    def width(self) -> int:
        width = max(map(len, self.head + self.tail), default=0)
        if width > MOST_COLUMNS:
            raise InvalidRequest(f"The table has {width} columns, and the most is {MOST_COLUMNS}.")
        return width

    def store(self, db: DuckDBPyConnection, table: str, select: str, first_row: int, added: list[str]) -> None:
        """Keep `select` of the cells c0, c1… of the rows from index `first_row`, with `rowid` in their order.

        `select` may also name the `added` columns.
        """
        width, separator = self.width(), self.separator or ","
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))

        def lines(rows: list[list[str]]) -> str:
            text = io.StringIO()
            writer = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(row + [""] * (width - len(row)) for row in rows)
            return text.getvalue()

        with scratch_file([lines(self.head[first_row:]), self.middle, lines(self.tail)]) as path:
            db.execute(
                f"CREATE OR REPLACE TABLE {table} AS SELECT {select} FROM (SELECT {', '.join(['*', *added])} "
                f"FROM read_csv('{path}', auto_detect=false, "
                f"header=false, delim={literal(separator)}, quote='\"', escape='\"', new_line='\\n', "
                f"max_line_size={LONGEST_ROW_BYTES}, columns={{{columns}}}))"
            )


@contextmanager
def scratch_file(parts: Iterable[str]) -> Iterator[str]:
    """A path to UTF-8 text. The file has no name, so not even a kill leaves it behind."""
    with tempfile.TemporaryFile() as file:
        for part in parts:
            for start in range(0, len(part), _PIECE_CHARACTERS):
                file.write(part[start : start + _PIECE_CHARACTERS].encode())
        file.seek(0)
        yield f"/dev/fd/{file.fileno()}"
