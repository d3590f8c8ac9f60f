"""Markdown as models write it, for the pages and the terminal. HTML stays text, and there are no images."""

import re
from collections.abc import Iterator
from itertools import pairwise
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def parser() -> MarkdownIt:
    made = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")
    made.inline.ruler.at("emphasis", _emphasis)
    made.core.ruler.after("inline", "breaks_in_cells", _breaks_in_cells)  # while an escaped `<` can still be told
    return made


def cells(tokens: list[Token]) -> Iterator[Token]:
    """The content of each table cell."""
    return (content for opening, content in pairwise(tokens) if opening.type in ("th_open", "td_open"))


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after emphasis that ends in punctuation. Chinese and its neighbours put none.

    Between two digits a star multiplies: as emphasis it would turn 2*3*4 into 234.
    """
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start].strip(), state.src[state.pos : state.pos + 1].strip()
    if before.isdecimal() and after.isdecimal():
        del state.delimiters[known:]
    elif state.src[start] == "*" and any(east_asian_width(one) in ("W", "F", "H") for one in before + after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = bool(after), bool(before)
    return True


def _breaks_in_cells(state: StateCore) -> None:
    """A cell has no other way to hold two lines."""
    for cell in cells(state.tokens):
        cell.children = [part for child in cell.children or () for part in _split_at_breaks(child)]


def _split_at_breaks(token: Token) -> Iterator[Token]:
    if token.type != "text":
        yield token
        return
    for index, line in enumerate(_BREAK.split(token.content)):
        if index:
            yield Token("hardbreak", "br", 0)
        yield token.copy(content=line)
