"""A query's result, from a source or from files, and how it is written as CSV."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Literal, NamedTuple

Value = bool | int | float | str | bytes | None
Row = tuple[Value, ...]
Spelled = Literal["decimal", "date", "time", "timestamp", "timestamptz"]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBER = re.compile(r"-[0-9]+\.[0-9]+|-[0-9]+")


class Heading(NamedTuple):
    """Decimals, dates and times travel in the database's exact spelling, and `spelled` tells them from text."""

    name: str
    spelled: Spelled | None = None


def blob_as_hex(value: Value) -> bool | int | float | str | None:
    return f"0x{value.hex()}" if isinstance(value, bytes) else value


def start_csv(file: IO[bytes], headings: Sequence[Heading]) -> Callable[[Iterable[Value]], object]:
    """Write the header, and return what writes a row. Without the byte-order mark, Excel garbles accents."""
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
    writer.writerow(_csv_cell(heading.name) for heading in headings)
    return lambda row: writer.writerow(map(_csv_cell, row))


def _csv_cell(value: Value) -> object:
    """A spreadsheet shows what follows an apostrophe as text. A decimal comes as a string, and stays a number."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return blob_as_hex(value)
