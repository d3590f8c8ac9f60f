"""Markdown as lines of styled text."""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

from markdown_it.token import Token
from rich.syntax import Syntax
from rich.text import Text

from ....formats.markdown import parser
from ..output import escape_controls
from ..wrapping import wrap
from .inline import styled
from .tables import Row, table_lines

LEAST_WIDTH = 10

# A link's definition comes after the link was printed, so both stay as they were written.
_PARSER = parser().disable("reference")


def markdown_lines(source: str, width: int) -> list[Text]:
    return list(_blocks(iter(_PARSER.parse(escape_controls(source))), 0, width))


def finished_part(source: str) -> str:
    """The first blocks of a text that is still growing, which nothing that follows can change."""
    whole_lines = [f"{line}\n" for line in source.split("\n")[:-1]]
    tokens = _PARSER.parse(escape_controls("".join(whole_lines)))
    last = next((token for token in reversed(tokens) if token.level == 0 and token.map), None)
    if not (last and last.map):
        return ""
    start, end = last.map
    if last.type == "fence":
        closed = end - start == last.content.count("\n") + 2
    else:  # a list may go on after a blank line
        closed = last.type in ("paragraph_open", "table_open") and end < len(whole_lines)
    return "".join(whole_lines[: end if closed else start])


def _blocks(tokens: Iterator[Token], level: int, width: int, spaced: bool = True) -> Iterator[Text]:
    for index, token in enumerate(tokens):
        if index and spaced:
            yield Text()
        inside = takewhile(lambda one: one.level > level, tokens)  # this takes the closing token too
        yield from _block(token, iter(list(inside) if token.nesting else ()), max(width, LEAST_WIDTH))


def _block(token: Token, inside: Iterator[Token], width: int) -> Iterator[Text]:
    match token.type:
        case "paragraph_open":
            yield from wrap(styled(next(inside)), width)
        case "heading_open":
            heading = styled(next(inside))
            heading.stylize("bold underline" if token.tag in ("h1", "h2") else "bold")
            yield from wrap(heading, width)
        case "bullet_list_open" | "ordered_list_open":
            yield from _blocks(_numbered(token, inside), token.level + 1, width, spaced=False)
        case "list_item_open":
            marker = f"{token.info}{token.markup} " if token.info else "• "
            lines = list(_blocks(inside, token.level + 1, width - len(marker), spaced=False)) or [Text()]
            for index, line in enumerate(lines):
                yield Text.assemble(" " * len(marker) if index else marker, line)
        case "blockquote_open":
            for line in list(_blocks(inside, token.level + 1, width - 2)) or [Text()]:
                yield Text.assemble(("│ ", "dim"), line)
        case "table_open":
            yield from table_lines(_rows(inside), width)
        case "fence" | "code_block":
            yield from _code(token.content, token.info.strip())
        case "hr":
            yield Text("─" * width, "dim")


def _numbered(opening: Token, inside: Iterator[Token]) -> Iterator[Token]:
    """Items count up from the first, whatever numbers they were given."""
    numbers = count(int(opening.attrs.get("start", 1)))
    for token in inside:
        is_item = token.type == "list_item_open" and token.level == opening.level + 1
        yield token.copy(info=str(next(numbers))) if is_item and token.info else token


def _rows(tokens: Iterator[Token]) -> list[Row]:
    rows: list[Row] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            alignment: Any = str(token.attrs.get("style", "")).removeprefix("text-align:")
            cell = styled(next(tokens))
            cell.justify = alignment or None
            rows[-1].append(cell)
    return rows


def _code(code: str, label: str) -> Iterator[Text]:
    """Neither wrapped nor indented, so that it can be copied."""
    language = label.partition(" ")[0]
    highlighted = Syntax("", language or "text", theme="ansi_dark").highlight(code)
    highlighted.rstrip()
    yield Text(f"─── {label}".strip(), "dim")
    yield from highlighted.split(allow_blank=True)
    yield Text("───", "dim")
