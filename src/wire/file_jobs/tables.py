"""How to read a table file where the reader's own choice is not wanted, and how one was read."""

from typing import Annotated, Literal

from msgspec import Meta

from ..base import Body, Wire

DateOrder = Literal["DMY", "MDY", "YMD"]
DecimalMark = Literal[".", ","]
Row = Annotated[int, Meta(ge=0, le=10**9)]


class ColumnOverride(Body, frozen=True):
    name: str
    type: Annotated[
        Literal["text", "number", "date"] | None,
        Meta(description="`text` keeps values as written. With `number` or `date`, values that are none become NULL."),
    ] = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


class Overrides(Body, frozen=True, kw_only=True):
    """Rows count from 1, as a spreadsheet shows them. What is left out is worked out from the file."""

    sheet: Annotated[str | None, Meta(description="By default, the first visible sheet that holds a table.")] = None
    header_row: Annotated[Row | None, Meta(description="The row of the column names, from 1; 0 for none.")] = None
    last_row: Annotated[Row | None, Meta(description="The table's last row.")] = None
    separator: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    encoding: Annotated[str | None, Meta(description="Such as cp1251 or shift_jis.")] = None
    decimal: Annotated[DecimalMark | None, Meta(description="The decimal mark.")] = None
    date_order: DateOrder | None = None
    keep_all_rows: Annotated[bool, Meta(description="Keep total rows and notes as data.")] = False
    columns: tuple[ColumnOverride, ...] = ()


class Column(Wire, frozen=True):
    name: str
    type: str


class Reading(Wire, frozen=True):
    """How a file was read. Each note is a short phrase, such as what was left out."""

    rows: int
    columns: list[Column]
    notes: list[str]

    def __str__(self) -> str:
        columns = ", ".join(f"{column.name} {column.type}" for column in self.columns)
        return "; ".join([f"{self.rows} {'row' if self.rows == 1 else 'rows'} ({columns})", *self.notes])
