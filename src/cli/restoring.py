"""What the commands that restore a home share."""

from typing import Annotated

from cyclopts import Parameter

from ..services import moments
from ..services.backup.container import Opener
from ..services.backup.restore import restore
from ..services.store import wall_clock
from ..wire.checks import Backup
from .display.output import head_line, print_json, say, when
from .display.progress import progress_bars
from .display.shell import command
from .offline import this_home

Force = Annotated[bool, Parameter(help="Set a home that is there aside.", show_default=False)]
Until = Annotated[str | None, Parameter(help="Stop at this position or time, such as 120, 2h or 2026-03-01 14:30.")]

SHOWN_UNAVAILABLE = 20


def moment_of(until: str | None) -> moments.Moment | None:
    return None if until is None else moments.parse(until, wall_clock(), end=True)


def restore_home(open_container: Opener, until: moments.Moment | None, force: bool, json: bool) -> None:
    with progress_bars() as progress:
        restored = restore(open_container, this_home(), until=until, force=force, progress=progress)
    if json:
        return print_json(restored)
    print_backup(restored.backup, json, f"Restored {restored.home} as of {when(restored.backup.created_at)}.")
    if restored.set_aside:
        say(f"The old home is now {restored.set_aside}")
    if restored.split_change:
        _warn_of_split(*restored.split_change)
    _print_list("Before you start it, check what it would use:", restored.uses)
    say("\nThe owner's token is new and devices are revoked. Nothing that was waiting runs by itself.")
    return say(f"Start it with: {command('serve')}")


def _warn_of_split(first: int, last: int) -> None:
    without = f"--until {first - 1} to leave it out, or " if first > 1 else ""
    say(
        f"\nEvents {first} to {last} have the same time, so they are probably one change, and this home has only "
        f"a part of it. Restore again with --force, and {without}--until {last} to keep all of it.",
        "yellow",
    )


def print_backup(made: Backup, json: bool, headline: str) -> None:
    if json:
        return print_json(made)
    say(headline, "green")
    say(head_line(made.head))
    _print_list("Skipped as damaged:", [f"{damage.thing} {damage.problem}." for damage in made.skipped])
    # Bare texts come last, because their ids say the least.
    unavailable = sorted(made.unavailable, key=lambda one: one.thing.startswith("Text ") and "(" not in one.thing)
    lines = [f"{one.thing} {one.problem}." for one in unavailable[:SHOWN_UNAVAILABLE]]
    if (more := len(unavailable) - len(lines)) > 0:
        lines.append(f"And {more:,} more, which --json lists.")
    _print_list("Unavailable:", lines)
    return _print_list("Not in the backup:", made.left_out)


def _print_list(heading: str, lines: list[str]) -> None:
    if lines:
        say(f"\n{heading}", "yellow")
        say("\n".join(f"  {line}" for line in lines))
