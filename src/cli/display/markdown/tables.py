"""A table that never breaks a word or a number."""

from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len
from rich.text import Text

from ..wrapping import widest_word, wrap

Row = list[Text]
GAP = "  "


def table_lines(rows: list[Row], width: int) -> Iterator[Text]:
    """The first row is the header."""
    for heading in rows[0]:
        heading.stylize("bold")
    widths = _column_widths(rows, width)
    if widths is None:
        yield from _records(rows, width)
        return
    yield from _row_lines(rows[0], widths)
    yield Text(GAP.join("─" * one for one in widths), "dim")
    body = [list(_row_lines(row, widths)) for row in rows[1:]]
    spaced = any(len(lines) > 1 for lines in body)
    for index, lines in enumerate(body):
        yield from [Text(), *lines] if index and spaced else lines


def _column_widths(rows: list[Row], width: int) -> list[int] | None:
    """The widest column gives way first. None if the words alone are too wide."""
    columns = list(zip(*rows, strict=True))
    room = width - len(GAP) * (len(columns) - 1)
    least = [max(map(widest_word, column)) for column in columns]
    if sum(least) > room:
        return None
    widths = [min(room, max(cell_len(line) for cell in one for line in cell.plain.split("\n"))) for one in columns]
    while sum(widths) > room:
        _, widest = max((one, index) for index, one in enumerate(widths) if one > least[index])
        widths[widest] -= 1
    return widths


def _row_lines(row: Row, widths: list[int]) -> Iterator[Text]:
    wrapped = [wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
    for parts in zip_longest(*wrapped, fillvalue=Text()):
        line = Text(GAP).join(map(_padded, parts, row, widths))
        line.rstrip()
        yield line


def _padded(part: Text, cell: Text, width: int) -> Text:
    spare = width - part.cell_len
    left = spare if cell.justify == "right" else spare // 2 if cell.justify == "center" else 0
    return Text.assemble(" " * left, part, " " * (spare - left))


def _records(rows: list[Row], width: int) -> Iterator[Text]:
    """Each row as a paragraph, with a line for each column."""
    header, *body = rows
    for index, row in enumerate(body or [[Text()] * len(header)]):
        if index:
            yield Text()
        for heading, cell in zip(header, row, strict=True):
            yield from wrap(Text.assemble(heading, ": ", cell), width)
