"""`turnlog backup`."""

import sys
import tempfile
from contextlib import nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ...host.new_file import new_file
from ...services.backup import create as creating
from ...services.backup import extract as extracting
from ...services.backup.restore import check
from ...services.backup.unpacked import Unpacked
from ...wire.limits import size_text
from ..arguments import Json
from ..display.output import answer, when
from ..display.progress import progress_bars
from ..offline import this_home
from ..restoring import Force, Until, moment_of, print_backup, restore_home
from ..streams import FILE_OR_STREAM, STREAM, name_of, reading, stdout_for_file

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
    return print_backup(made, json, f"Wrote {file} ({size_text(file.stat().st_size)}).")


def _create_on_stdout(skip_damaged: bool, json: bool) -> None:
    stdout, scratch = stdout_for_file(json), Path(tempfile.gettempdir())
    with progress_bars() as progress:
        made = creating.write(this_home(), stdout, scratch, skip_damaged=skip_damaged, progress=progress)
    stdout.flush()
    with redirect_stdout(sys.stderr):
        print_backup(made, json, "Wrote the backup to stdout.")


@app.command
def verify(file: Archive, /, *, json: Json = False) -> None:
    """Check everything in a backup, by restoring it in a temporary folder."""
    with progress_bars() as progress, reading(file) as opened:
        made = check(partial(Unpacked, opened), progress)
    state = "is whole apart from what was skipped" if made.skipped else "is whole"
    print_backup(made, json, f"{name_of(file)} {state}. It was made {when(made.created_at)}.")


@app.command
def restore(file: Archive, /, *, until: Until = None, force: Force = False, json: Json = False) -> None:
    """Check a backup, then make TURNLOG_HOME of it."""
    with reading(file) as opened:
        restore_home(partial(Unpacked, opened), moment_of(until), force, json)


@app.command
def extract(
    file: Archive,
    id: Annotated[str, Parameter(help="A result's or a conversation's id, or its first characters.")],
    /,
    *,
    output: Annotated[
        Path, FILE_OR_STREAM, Parameter(help="The file to make, which must not exist, or - for stdout.", alias="-o")
    ],
    json: Json = False,
) -> None:
    """Check a backup, then save one result from it, or one conversation as a Pi session file."""
    with (
        nullcontext(stdout_for_file(json)) if output is STREAM else new_file(output) as target,
        progress_bars() as progress,
        reading(file) as opened,
        extracting.found(partial(Unpacked, opened), id, progress) as item,
    ):
        target.writelines(item.read())
    if output is not STREAM:
        size, kind = output.stat().st_size, "result" if item.kind == "result" else "conversation"
        saved = {"kind": kind, "id": item.id, "path": str(output), "byteLength": size}
        answer(saved, json, f"{item.thing} matches the log.", f"Saved {output} ({size_text(size)}).")
