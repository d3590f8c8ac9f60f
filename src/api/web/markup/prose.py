"""Markdown to HTML that loads nothing. The pages' policy forbids style attributes, so looks are classes."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape

from ....formats.markdown import cells, parser
from .highlighting import highlighted

# A browser may end a line at the spaces, dashes and slashes of an amount, a date or a telephone number.
_NUMBER = re.compile(r"([-+−]?(?:[$€£¥] ?)?-?\d(?:[ \u2009.,:/'’–-]?\d){0,30}(?: ?[%$€£])?)")
_QUOTED = re.compile(r"`([^`\n]+)`")
_SHORT_CELL_CHARACTERS = 24
_CODE = Markup(
    '<div class="code"><button type="button" class="copy quiet" aria-label="Copy the code"></button>'
    "<pre><code>{}</code></pre></div>\n"
)


def markdown(text: str) -> Markup:
    return Markup(_renderer().render(text))


def whole_numbers(text: str) -> Markup:
    """A cell's text, in which no number is broken across lines."""
    parts = enumerate(map(escape, _NUMBER.split(text)))
    return Markup("".join(f'<span class="number">{part}</span>' if index % 2 else part for index, part in parts))


def with_code(message: object) -> Markup:
    """One of turnlog's own messages, with its `commands` as code. It may quote a user, so nothing else is Markdown."""
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(message))))


def is_long(cell: str) -> bool:
    """Whether a cell needs room, which whole numbers would otherwise take from it."""
    return len(cell) > _SHORT_CELL_CHARACTERS


@cache
def _renderer() -> MarkdownIt:
    made = parser()
    made.core.ruler.push("tables", _tables)
    made.add_render_rule("table_open", lambda *_: '<div class="wide" tabindex="0"><table>\n')
    made.add_render_rule("table_close", lambda *_: "</table></div>\n")
    made.add_render_rule("cell_text", lambda _, tokens, index, *__: str(whole_numbers(tokens[index].content)))
    made.add_render_rule("fence", _code)
    made.add_render_rule("code_block", _code)
    return made


def _tables(state: StateCore) -> None:
    for opening, content in pairwise(state.tokens):
        if style := opening.attrs.pop("style", None):
            opening.attrJoin("class", str(style).removeprefix("text-align:"))
        if opening.type == "td_open" and is_long(content.content):
            opening.attrJoin("class", "long")
    for cell in cells(state.tokens):
        for child in cell.children or ():
            if child.type == "text":
                child.type = "cell_text"


def _code(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    block = tokens[index]
    language = re.split(r"[\s,:{]", block.info.strip().lower())[0]  # as in `rust,ignore` or `js:app.js`
    return str(_CODE.format(highlighted(block.content, language)))  # a Markup would escape what it is added to
