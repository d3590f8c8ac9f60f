"""`turnlog backup`."""

import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ...services.backup import create as creating
from ...services.backup import restore as restoring
from ...wire.checks import Backup
from ...wire.limits import size_text
from ..arguments import Json
from ..display.output import print_json, say, when
from ..display.progress import progress_bars
from ..display.shell import command
from ..offline import this_home
from ..streams import FILE_OR_STREAM, STREAM, name_of, reading, stdout_for_file
from .verify import head_line

app = App(name="backup")

Archive = Annotated[Path, FILE_OR_STREAM, Parameter(help="The tar.gz file. - reads it from stdin.")]


@app.command
def create(
    file: Annotated[Path, FILE_OR_STREAM, Parameter(help="The tar.gz file to make. - writes it to stdout.")],
    /,
    *,
    skip_damaged: Annotated[
        bool, Parameter(help="Leave damaged files out instead of failing.", show_default=False)
    ] = False,
    json: Json = False,
) -> None:
    """Write the log, results, transcripts and workspaces to a new file. The daemon may be running."""
    if file is STREAM:
        return _create_on_stdout(skip_damaged, json)
    with progress_bars() as progress:
        made = creating.create(this_home(), file, skip_damaged=skip_damaged, progress=progress)
    return _print_backup(made, json, f"Wrote {file} ({size_text(file.stat().st_size)}).")


def _create_on_stdout(skip_damaged: bool, json: bool) -> None:
    stdout, scratch = stdout_for_file(json), Path(tempfile.gettempdir())
    with progress_bars() as progress:
        made = creating.write(this_home(), stdout, scratch, skip_damaged=skip_damaged, progress=progress)
    stdout.flush()
    with redirect_stdout(sys.stderr):
        _print_backup(made, json, "Wrote the backup to stdout.")


@app.command
def verify(file: Archive, /, *, json: Json = False) -> None:
    """Check everything in a backup, by restoring it in a temporary folder."""
    with progress_bars() as progress, reading(file) as opened:
        made = restoring.check(opened, progress)
    state = "is whole apart from what was skipped" if made.skipped else "is whole"
    _print_backup(made, json, f"{name_of(file)} {state}. It was made {when(made.created_at)}.")


@app.command
def restore(
    file: Archive,
    /,
    *,
    force: Annotated[bool, Parameter(help="Set a home that is there aside.", show_default=False)] = False,
    json: Json = False,
) -> None:
    """Check a backup, then make TURNLOG_HOME of it."""
    with progress_bars() as progress, reading(file) as opened:
        restored = restoring.restore(opened, this_home(), force=force, progress=progress)
    if json:
        return print_json(restored)
    _print_backup(restored.backup, json, f"Restored {restored.home} as of {when(restored.backup.created_at)}.")
    if restored.set_aside:
        say(f"The old home is now {restored.set_aside}")
    _print_list("Before you start it, check what it would use:", restored.uses)
    say("\nThe owner's token is new and devices are revoked. Nothing that was waiting runs by itself.")
    return say(f"Start it with: {command('serve')}")


def _print_backup(made: Backup, json: bool, headline: str) -> None:
    if json:
        return print_json(made)
    say(headline, "green")
    say(head_line(made.head))
    _print_list("Skipped as damaged:", [f"{damage.thing} {damage.problem}." for damage in made.skipped])
    return _print_list("Not in the backup:", made.left_out)


def _print_list(heading: str, lines: list[str]) -> None:
    if lines:
        say(f"\n{heading}", "yellow")
        say("\n".join(f"  {line}" for line in lines))
