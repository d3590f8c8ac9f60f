"""A reply on a terminal. Finished blocks are printed for good, and the one that is growing is drawn again and again."""

import asyncio
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from rich.text import Text

from ..output import console, warn
from .blocks import finished_part, markdown_lines

LEAST_PAUSE = 0.05  # seconds between two drawings
PAUSE_PER_WORK = 4  # a long block is drawn less often, so that drawing never holds up the stream


class MarkdownReply:
    def __init__(self) -> None:
        self._screen = console(sys.stdout)
        self._source = ""  # what is not yet printed for good
        self._follows_a_block = False
        self._drawn: list[str] = []  # the rows above the cursor that may still change
        self._drawing: asyncio.TimerHandle | None = None
        self._next_drawing = 0.0

    def add(self, text: str) -> None:
        self._source += text.replace("\r", "")
        if not self._drawing:
            self._drawing = asyncio.get_running_loop().call_later(self._next_drawing - time.monotonic(), self._draw)

    def interject(self, text: str) -> None:
        """A line on stderr, after which the reply may go on."""
        self._replace([])
        warn(text)
        self.add("")

    def end(self) -> None:
        if self._drawing:
            self._drawing.cancel()
        self._print(self._source)
        self._follows_a_block, self._drawing = False, None

    def _draw(self) -> None:
        began, self._drawing = time.monotonic(), None
        with suppress(OSError):  # if the terminal is gone, `end` says so
            if finished := finished_part(self._source):
                self._print(finished)
            # The cursor cannot go back to what has scrolled away, so a tall block shows its end until it is finished.
            most, width = max(self._screen.height - 2, 1), self._screen.width
            lines = self._lines(self._source)[-most:]
            rows = [row for line in lines for row in line.wrap(self._screen, width, overflow="fold", justify="default")]
            self._replace(rows[-most:])
        ended = time.monotonic()
        self._next_drawing = ended + max(LEAST_PAUSE, PAUSE_PER_WORK * (ended - began))

    def _print(self, start: str) -> None:
        lines, self._source = self._lines(start), self._source.removeprefix(start)
        self._replace(lines)
        self._drawn = []
        self._follows_a_block |= bool(lines)

    def _lines(self, source: str) -> list[Text]:
        lines = markdown_lines(source, self._screen.width)
        return [Text(), *lines] if lines and self._follows_a_block else lines

    def _replace(self, lines: Iterable[Text]) -> None:
        """Rewrite the drawn rows, from the first that differs."""
        rows = [self._with_codes(line) for line in lines]
        same = len(list(takewhile(bool, map(str.__eq__, rows, self._drawn))))
        # The cursor's own row may hold the ^C that the terminal printed.
        up_and_erase = "\r\x1b[K" + "\x1b[A\x1b[K" * (len(self._drawn) - same) if self._drawn else ""
        self._drawn = rows
        print(up_and_erase + "".join(rows[same:]), end="", flush=True)

    def _with_codes(self, line: Text) -> str:
        with self._screen.capture() as capture:
            self._screen.print(line, soft_wrap=True)
        return capture.get()
