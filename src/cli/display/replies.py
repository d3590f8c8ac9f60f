"""An Agent's words: rendered on a terminal, and as they were written anywhere else."""

import sys
from typing import Protocol

from .output import console, note, write


class Reply(Protocol):
    def add(self, text: str) -> None: ...
    def interject(self, text: str) -> None: ...
    def end(self) -> None: ...


def reply_printer() -> Reply:
    if not sys.stdout.isatty() or console(sys.stdout).is_dumb_terminal:
        return _PlainReply()
    from .markdown.streaming import MarkdownReply  # slow to import, and a script has no need of it

    return MarkdownReply()


def print_reply(text: str) -> None:
    reply = reply_printer()
    reply.add(text)
    reply.end()


class _PlainReply:
    def __init__(self) -> None:
        self._in_a_line = False

    def add(self, text: str) -> None:
        write(text)
        if text:
            self._in_a_line = not text.endswith("\n")

    def interject(self, text: str) -> None:
        note(f"\n{text}" if self._in_a_line else text, "yellow")  # the reply may go on, so stdout gets no line break

    def end(self) -> None:
        if self._in_a_line:
            self.add("\n")
