"""All that is printed goes through here, so that stored text never acts as control codes or markup."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import TextIO

from msgspec.structs import replace
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ...wire.base import Listing
from ...wire.checks import LogHead
from ...wire.conversations import History, SelectedMessages
from ...wire.lines import json_line
from ...wire.long_replies import json_pieces
from ...wire.results import ResultSource

PIPE_COLUMNS = 10_000  # a program that reads a table wants each row on one line

# Controls but tab and newline, the marks that reorder a line, and the surrogates that stand for undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Text with whatever a terminal would obey spelt out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def excerpt(text: str, most: int = 60) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def when(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000).strftime("%Y-%m-%d %H:%M")


@cache
def console(stream: TextIO) -> Console:
    width = None if stream.isatty() else PIPE_COLUMNS
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def write(text: str) -> None:
    """A piece of running text on stdout, as it is: not wrapped, and with no newline added."""
    print(escape_controls(text.replace("\r", "")), end="", flush=True)


def say(text: str = "", style: str = "") -> None:
    console(sys.stdout).print(Text(escape_controls(text), style), soft_wrap=True)


def note(text: str, style: str = "dim") -> None:
    """A line on stderr, for what is not the command's answer."""
    console(sys.stderr).print(Text(escape_controls(text), style), soft_wrap=True)


def warn(text: str, style: str = "yellow") -> None:
    """Prose on stderr. It is wrapped between words, which would break a command that is to be copied."""
    console(sys.stderr).print(Text(escape_controls(text), style))


def print_json(reply: object) -> None:
    _print_json_pieces([json_line(reply)])


def print_history_json(reply: History | SelectedMessages | ResultSource) -> None:
    if reply.messages is None:
        return print_json(reply)
    return _print_json_pieces(json_pieces(replace(reply, messages=[]), reply.messages))


def _print_json_pieces(pieces: Iterable[bytes]) -> None:
    for piece in pieces:
        sys.stdout.buffer.write(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", piece.decode()).encode())
    sys.stdout.buffer.flush()


def answer(reply: object, json: bool, *view: str | Table | None) -> None:
    """Print the API's reply with `--json`, or else its view for people."""
    if json:
        return print_json(reply)
    for part in view:
        if isinstance(part, Table):
            console(sys.stdout).print(part)
        elif part is not None:
            say(part)
    return None


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, wrap: Sequence[str]) -> Table | None:
    """Only the `wrap` columns give way on a narrow terminal, so that ids and times stay whole."""
    columns = [Column(header, no_wrap=header not in wrap, overflow="fold") for header in headers]
    made = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        made.add_row(*(Text(escape_controls(str(cell))) for cell in row))
    return made if made.row_count else None


def fields(values: Mapping[str, object]) -> Table:
    """One thing, a line for each of its fields that has a value."""
    made = Table(
        Column(style="dim", no_wrap=True), Column(overflow="fold"), box=None, pad_edge=False, show_header=False
    )
    for label, value in values.items():
        if value not in (None, ""):
            made.add_row(label, Text(escape_controls(str(value))))
    return made


def page_footer(page: Listing, things: str) -> str | None:
    """Where this page lies in the list, unless it is all of it."""
    end = min(page.offset + page.limit, page.total)
    if page.offset >= page.total:
        return f"No {things} at this offset; there are {page.total}." if page.total else f"No {things}."
    if end < page.total:
        return f"{page.offset + 1}-{end} of {page.total} {things}. For more, add --offset {end}."
    return f"{page.offset + 1}-{end} of {page.total} {things}." if page.offset else None


def head_line(head: LogHead) -> str:
    return f"{head.position:,} events, ending in\n  {head.hash}"
