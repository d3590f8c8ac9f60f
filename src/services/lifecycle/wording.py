"""The lines that say what goes and what stays. A line about nothing is empty, and `lines` leaves it out."""

from collections.abc import Sequence
from pathlib import Path

from ...events.trigger import TriggerSet
from ...formats.phrases import clipped, counted, short
from ...storage import texts
from ...storage.database import Db
from ...storage.workspaces.tally import tally
from ...wire.limits import size_text

NAMES_SHOWN = 10
EXCERPT_CHARACTERS = 60


def lines(*all_lines: str) -> list[str]:
    return [" ".join(line.split()) for line in all_lines if line]


def some(number: int, noun: str, remark: str = "") -> str:
    return f"{counted(number, noun)} {remark}".strip() if number else ""


def named(names: Sequence[str], noun: str, remark: str = "") -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return f"{some(len(names), noun, remark)}: {', '.join(names[:NAMES_SHOWN])}{more}" if names else ""


def quoted(db: Db, text_id: str) -> str:
    text = " ".join((texts.get_str(db, text_id) or "").split())
    return f"“{clipped(text, EXCERPT_CHARACTERS)}”"


def schedule(db: Db, plan: TriggerSet) -> str:
    return f"{quoted(db, plan.message)} ({short(plan.trigger_id)})"


def files_in(folder: Path) -> str:
    found = tally(folder)
    return f"{'' if found.is_whole else 'at least '}{counted(found.files, 'file')} ({size_text(found.byte_length)})"
