"""The cells of a CSV or TSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ...formats.text_files import decode_text
from ...wire.errors import InvalidRequest
from ...wire.file_jobs.tables import Overrides
from .cells import filled, is_value, kind_of
from .grid import HEAD_ROWS, LONGEST_ROW_BYTES, Grid

SEPARATORS = "\t;|,"  # among equals the rarer in text wins
EDGE_CHARACTERS = 32_000  # at each end of a file, where titles and notes are
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_FENCE = re.compile(r"\A```\w*\n(.*\n)```\s*\Z", re.DOTALL)

csv.field_size_limit(LONGEST_ROW_BYTES)


def text_of(data: bytes, encoding: str | None) -> str:
    try:
        text = data.decode(encoding).removeprefix("\ufeff") if encoding else decode_text(data)
    except (LookupError, UnicodeError) as error:
        raise InvalidRequest(f"The file cannot be read with the `encoding` {encoding!r}: {error}.") from None
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "")


def read_delimited(data: bytes, overrides: Overrides, *, regular: bool = True) -> Grid:
    """The middle of a large file is left for DuckDB to parse, if it may be taken to be `regular`."""
    text, separator = _text_and_separator(data, overrides)
    notes = [f"separator {separator!r}"]
    if len(text) == len(data) and not text.isascii() and not overrides.encoding:
        notes.append("not Unicode, so read as Windows-1252 (see `encoding`)")
    start = _row_end(text, EDGE_CHARACTERS)
    end = _row_end(text, max(start, len(text) - EDGE_CHARACTERS))
    if (blank := text.find("\n\n", start - 1, end)) >= 0:  # DuckDB would not count the row
        end = _row_end(text, blank)
    if regular and start < end and not overrides.header_row:
        head = list(_rows(text[:start], separator))
        return Grid(head, text[start:end], list(_rows(text[end:], separator)), separator, notes)
    return Grid(list(_rows(text, separator)), separator=separator, notes=notes)


def delimited_rows(data: bytes) -> Iterator[list[str]]:
    """The rows of a file or of its start, for showing."""
    return _rows(*_text_and_separator(data, Overrides()), may_be_cut=True)


def _text_and_separator(data: bytes, overrides: Overrides) -> tuple[str, str]:
    text = text_of(data, overrides.encoding)
    if re.match(r"\s*<(!doctype|html|\?xml|table)|%PDF-|.PNG\n", text, re.IGNORECASE):
        raise InvalidRequest("The file is a page, a document or a picture, not a table. Save it as CSV or xlsx.")
    if overrides.separator in ('"', "\n", "\r", "\0"):
        raise InvalidRequest("The `separator` cannot be a quote or a line end.")
    if fenced := _FENCE.match(text):
        text = "\n" + fenced[1]
    if declared := _SEP_LINE.match(text):
        return text[declared.end() :], overrides.separator or declared[1]
    return text, overrides.separator or max(SEPARATORS, key=lambda mark: _fit(text[:EDGE_CHARACTERS], mark))


def _fit(start: str, separator: str) -> tuple[float, bool]:
    """How well a separator cuts the rows into equal numbers of whole cells."""
    rows = [row for row in islice(_rows(start, separator, may_be_cut=True), HEAD_ROWS) if filled(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.3, separator == ","  # one column
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    first = next(row for row in rows if len(row) > 1)
    if len(rows[0]) == 1 and first is rows[min(1, len(rows) - 1)] and separator == "," and width == 2:
        numbers = all(is_value(",".join(row)) for row in rows[1:])
        if numbers and kind_of(rows[0][0]) == "label":
            return 0, False  # one column of decimal commas
    cells = [cell for row in rows[:20] if len(row) > 1 for cell in row]
    torn = sum(bool(re.search(r'[\t;|]|^[^"]*"$', cell)) for cell in cells) / len(cells)
    # Under a header that it does not cut, a separator is only a character of the text.
    headed = any(len(row) > 1 and "label" in map(kind_of, row) for row in rows[:1]) or count > 1
    return count / len(rows) * (1 - torn / 2) * (1 if len(rows[0]) > 1 else 0.95) + 0.2 * headed, False


def _row_end(text: str, position: int) -> int:
    """Just past the first line end from `position` that is outside quotes."""
    end = text.find("\n", position) + 1 or len(text)
    quotes = text.count('"', 0, end) if '"' in text else 0
    while quotes % 2 and end < len(text):
        start, end = end, text.find("\n", end) + 1 or len(text)
        quotes += text.count('"', start, end)
    return end


def _rows(text: str, separator: str, *, may_be_cut: bool = False) -> Iterator[list[str]]:
    # The csv module lets an open quote swallow the rest in silence. A last line of our own shows whether it did.
    last_line = "" if may_be_cut else "\0" if text.endswith("\n") or not text else "\n\0"
    reader = csv.reader(io.StringIO(text + last_line), delimiter=separator, skipinitialspace=separator != " ")
    try:
        for row in reader:
            if row and row[-1].endswith("\0"):
                if row == ["\0"]:
                    return
                raise InvalidRequest(f"The quote before {row[-1][:-1][:40]!r} is never closed.")
            yield row
    except csv.Error:
        raise InvalidRequest(f"A cell has over {LONGEST_ROW_BYTES} characters, or a quote is never closed.") from None
