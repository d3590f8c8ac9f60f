"""The text of one paragraph, heading or cell."""

from markdown_it.token import Token
from rich.text import Text

from ..output import escape_controls

_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "a": "underline", "code": "cyan"}


def styled(inline: Token) -> Text:
    text = Text()
    opened: list[tuple[Token, int]] = []
    for token in inline.children or ():
        if token.nesting == 1:
            opened.append((token, len(text)))
        elif token.nesting == -1:
            opening, start = opened.pop()
            text.stylize(_STYLES[token.tag], start)
            if opening.type == "link_open" and opening.markup != "autolink":
                _add_address(text, start, str(opening.attrs["href"]))
        elif token.type in ("softbreak", "hardbreak"):
            text.append("\n")
        else:  # parsing has turned `&#x202e;` and a link's `%1b` into what they stand for
            text.append(escape_controls(token.content), _STYLES.get(token.tag))
    return text


def _add_address(text: Text, start: int, address: str) -> None:
    """Where a link leads is never hidden behind its words."""
    if text.plain[start:] != address:
        text.append(f" ({escape_controls(address)})", "dim")
