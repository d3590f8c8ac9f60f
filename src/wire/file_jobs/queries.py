"""The requests and replies of the file jobs `query` and `save`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...formats.rows import Heading
from .tables import Overrides, Reading

SaveFormat = Literal["xlsx", "csv", "parquet"]


class NamedTable(Overrides, frozen=True, kw_only=True):
    name: Annotated[str, Meta(description="The table's name in the SQL", min_length=1)]
    path: Annotated[str, Meta(description="A path relative to the workspace")]


class QueryRequest(Struct):
    sql: str
    tables: list[NamedTable]
    save_as: SaveFormat | None


class QueryReply(Struct):
    """`head` has one row more than an answer shows, if there is one. `saved` counts the rows of the file."""

    readings: list[Reading]
    headings: list[Heading]
    head: list[tuple[bool | int | float | str | None, ...]]
    saved: int | None


class SaveRequest(Struct):
    """The job's input holds the rows, each as a line of JSON."""

    headings: list[Heading]
    rows: int
    save_as: SaveFormat
