"""How audited events look."""

import sys
from collections.abc import Iterable
from datetime import datetime

from rich.cells import cell_len
from rich.text import Text

from ...services.audit.sentences import Entry
from .output import console, escape_controls, say

WHO_COLUMNS = 15
TYPE_COLUMNS = 22
WIDE_COLUMNS = 130  # from here on there is room for the type
LEAST_TEXT_COLUMNS = 24

_STYLES = {"released": "green", "delivering": "green", "requested": "yellow"}
_STYLES |= dict.fromkeys(("deleted", "reclaimed", "denied", "revoked", "expired", "failed", "delivery_failed"), "red")


def exact_time(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000).strftime("%Y-%m-%d %H:%M:%S")


def one_line(text: str) -> str:
    """A file's name can hold a newline, which must not pass for the start of another event."""
    return escape_controls(text).replace("\n", "\\n").replace("\t", "\\t")


class Timeline:
    """A terminal gets a heading for each day and wrapped sentences. A pipe gets one whole line for each event."""

    def __init__(self, last_position: int) -> None:
        self._digits = max(len(str(last_position)), 3)
        self._day = ""

    def show(self, entries: Iterable[Entry]) -> None:
        if sys.stdout.isatty():
            for entry in entries:
                self._print_wrapped(entry)
        else:
            print(*(self._print_line(entry) for entry in entries), sep="", end="", flush=True)

    def _print_line(self, entry: Entry) -> str:
        start = f"{entry.position:>{self._digits}}  {exact_time(entry.at)}  {entry.type:<{TYPE_COLUMNS}}"
        return one_line(f"{start}  {entry.who:<{WHO_COLUMNS}}  {_sentence(entry)}") + "\n"

    def _print_wrapped(self, entry: Entry) -> None:
        out, time = console(sys.stdout), datetime.fromtimestamp(entry.at / 1000).astimezone()
        if (day := f"{time:%A %Y-%m-%d} ({time:%Z})") != self._day:
            say(f"\n{day}" if self._day else day, "bold")
            self._day = day
        start = f"{entry.position:>{self._digits}}  {time:%H:%M:%S}  "
        if out.width >= WIDE_COLUMNS:
            start += f"{one_line(entry.type):<{TYPE_COLUMNS}}  "
        who, indent = one_line(entry.who), len(start) + WHO_COLUMNS + 2
        if out.width - indent < LEAST_TEXT_COLUMNS:
            indent = self._digits + 2
        outcome = entry.data.get("kind") if entry.type == "run.settled" else entry.type.partition(".")[2]
        style = _STYLES.get(str(outcome), "") if entry.intact else "bold red"
        lead = Text.assemble((start, "dim"), (who, "cyan"))
        if cell_len(lead.plain) + 2 > indent:  # a long name gets its own line, rather than being cut
            out.print(lead)
            lead = Text()
        for line in Text(one_line(_sentence(entry)), style).wrap(out, max(out.width - indent, 1)):
            line.rstrip()
            out.print(Text.assemble(lead, " " * (indent - cell_len(lead.plain)), line), soft_wrap=True)
            lead = Text()


def _sentence(entry: Entry) -> str:
    return entry.text if entry.intact else f"ALTERED: {entry.text}"
