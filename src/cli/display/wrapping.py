"""Lines that end between words. A word wider than the line, such as a URL, stays whole so that it can be copied."""

import re
import sys

from rich.cells import cell_len
from rich.text import Text

from .output import console, escape_controls

# Chinese and Japanese have no spaces: a line may end after any character, but punctuation stays with its neighbour.
_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_WORD = re.compile(f"[（「『【《“]*(?:[{_UNSPACED}]|[^ {_UNSPACED}]+)[，。、：；！？）」』】》”ー,.:;!?)]*")


def wrap(text: Text, width: int) -> list[Text]:
    lines: list[Text] = []
    for line in text.split(allow_blank=True):
        line.expand_tabs(4)
        lines += line.divide(_breaks(line.plain, width))
    for line in lines:
        line.rstrip()
    return lines


def widest_word(text: Text) -> int:
    return max((cell_len(word) for line in text.plain.split("\n") for word in _WORD.findall(line)), default=0)


def tell(text: str, style: str = "") -> None:
    """Prose on stdout."""
    screen = console(sys.stdout)
    for line in wrap(Text(escape_controls(text), style), screen.width):
        screen.print(line, soft_wrap=True)


def _breaks(line: str, width: int) -> list[int]:
    breaks, used, end = [], 0, 0
    for word in _WORD.finditer(line):
        used += cell_len(line[end : word.end()])
        if used > width and end:
            breaks.append(word.start())
            used = cell_len(word[0])
        end = word.end()
    return breaks
