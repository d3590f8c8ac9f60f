"""A query's result, from a source or from files, and how it is written as CSV."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator, Sequence
from operator import length_hint
from typing import IO, Literal, NamedTuple

Value = bool | int | float | str | bytes | None
Row = tuple[Value, ...]
Spelled = Literal["decimal", "date", "time", "timestamp", "timestamptz"]

_PIECE_CHARACTERS = 2**18
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBER = re.compile(r"-[0-9]+\.[0-9]+|-[0-9]+")


class Heading(NamedTuple):
    """Decimals, dates and times travel in the database's exact spelling, and `spelled` tells them from text."""

    name: str
    spelled: Spelled | None = None


def blob_as_hex(value: Value) -> bool | int | float | str | None:
    return f"0x{value.hex()}" if isinstance(value, bytes) else value


def start_csv(file: IO[bytes], headings: Sequence[Heading]) -> Callable[[Sequence[Value]], None]:
    """Write the header, and return what writes a row. Without the byte-order mark, Excel garbles accents."""
    writer = csv.writer(text := codecs.getwriter("utf-8-sig")(file))
    writer.writerow(_csv_cell(heading.name) for heading in headings)

    def write_row(row: Sequence[Value]) -> None:
        if sum(map(length_hint, row)) <= _PIECE_CHARACTERS:
            writer.writerow(map(_csv_cell, row))
        else:
            for piece in _in_pieces(row):
                text.write(piece)

    return write_row


def _in_pieces(row: Sequence[Value]) -> Iterator[str]:
    """`csv` would build the whole row first, with four bytes for each character."""
    for number, cell in enumerate(map(_csv_cell, row)):
        yield "," if number else ""
        if isinstance(cell, str):
            yield '"'
            for start in range(0, len(cell), _PIECE_CHARACTERS):
                yield cell[start : start + _PIECE_CHARACTERS].replace('"', '""')
            yield '"'
        elif cell is not None:
            yield str(cell)
    yield "\r\n"


def _csv_cell(value: Value) -> object:
    """A spreadsheet shows what follows an apostrophe as text. A decimal comes as a string, and stays a number."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return blob_as_hex(value)
