"""`turnlog verify` and `turnlog rebuild`."""

import re
from typing import Annotated

from cyclopts import Parameter

from ...services.maintenance import rebuild as rebuilding
from ...services.maintenance import verify as checks
from ...wire.checks import Damage, LogHead
from ..arguments import Json
from ..display.output import answer, print_json, say
from ..display.progress import progress_bars
from ..display.shell import program
from ..exits import ExitCode, UsageError
from ..offline import this_home

Expect = Annotated[str | None, Parameter(help="A head's hash that you noted earlier. The log must still hold it.")]


def verify(*, expect: Expect = None, json: Json = False) -> ExitCode:
    """Check the hash chain, the views, every stored file and every transcript."""
    expect = valid_hash(expect)
    with progress_bars() as progress:
        report = checks.verify(this_home(), expect, progress)
    if json:
        print_json(report)
    elif report.ok:
        say("The home is whole: the chain, the views, every file and every transcript.", "green")
        say(head_line(report.head))
        say("Note that hash elsewhere. With --expect, it later proves that no event was cut.", "dim")
    else:
        print_damage(report.damage)
        say(f"Damaged: {len(report.damage)} found.", "bold red")
    return ExitCode.DONE if report.ok else ExitCode.FAILED


def rebuild(*, json: Json = False) -> None:
    """Make every view and index again from the log."""
    with progress_bars() as progress:
        head = rebuilding.rebuild(this_home(), progress)
    answer({"head": head}, json, f"Rebuilt the views from {head.position:,} events.")


def valid_hash(given: str | None) -> str | None:
    if given is not None and not re.fullmatch(r"[0-9a-f]{16,64}", given := given.strip().lower()):
        raise UsageError("--expect takes a hash as `verify` prints it, or at least its first 16 characters.")
    return given


def head_line(head: LogHead) -> str:
    return f"{head.position:,} events, ending in\n  {head.hash}"


def print_damage(found: list[Damage]) -> None:
    for damage in found:
        say(f"{damage.thing} {damage.problem}.", "red")
        say("  " + damage.remedy.replace("`turnlog ", f"`{program()} "))
