"""What the jobs that read documents, preview tables and draw charts are asked, and what they answer."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..limits import KIB, TOOL_RESULT_BYTES
from .tables import Overrides

PART_BYTES = TOOL_RESULT_BYTES - KIB  # leaves room to say where to go on

Container = Literal["pdf", "zip", "ole", "parquet"]


class ReadDocument(Struct):
    path: str
    container: Container
    offset: int


class Part(Struct):
    """A stretch of a file's text, and where the next one starts."""

    text: str
    next_offset: int | None = None


class PreviewTables(Struct):
    name: str
    is_workbook: bool


class ShownTable(Struct):
    sheet: str | None
    rows: list[list[str]]
    header: int  # the row that is shown as the column names
    is_cut: bool


class ShownTables(Struct):
    tables: list[ShownTable]
    sheets_left_out: int = 0


class ChartData(Overrides, frozen=True, kw_only=True):
    path: str
    name: Annotated[str | None, Meta(description="Not needed.")] = None


class DrawChart(Struct):
    spec: str
    data: ChartData


class Drawn(Struct):
    width: int
    height: int
    reading: str
