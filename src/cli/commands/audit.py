"""`turnlog audit`. It reads the home directly, so it needs no daemon."""

import hashlib
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.validators import Number

from ...host.new_file import new_file
from ...services import moments
from ...services.audit import state, state_diff, timeline
from ...services.audit.story import stories
from ...services.audit_report import contents, formats
from ...services.maintenance.snapshot import connected
from ...storage.log import head
from ...wire.errors import Damaged, InvalidRequest
from ..arguments import AgentFilter
from ..display.output import note, print_json, say
from ..display.progress import progress_bars
from ..display.state import print_state
from ..display.state_diff import print_difference
from ..display.story import print_story
from ..display.timeline import Timeline
from ..exits import UsageError
from ..offline import this_home
from ..streams import FILE_OR_STREAM, STREAM, reading
from .checkpoint import checkpoint

app = App(name="audit")
app.command(checkpoint)

Json = Annotated[bool, Parameter(help="Print JSON.", show_default=False)]
Since = Annotated[str | None, Parameter(help="From this position or time on.")]
Until = Annotated[
    str | None, Parameter(help="Up to this position or time, such as 120, monday, 2026-03, '2026-03-01 14:30' or 2h.")
]


@app.command
def log(
    *,
    follow: Annotated[bool, Parameter(help="Go on with new events.", alias="-f", show_default=False)] = False,
    agent: AgentFilter = None,
    conversation: Annotated[str | None, Parameter(help="Only this conversation's, by title or id.")] = None,
    result: Annotated[str | None, Parameter(help="Only this result's, by file name or id.")] = None,
    type: Annotated[str | None, Parameter(help="Only a type (result.released) or a family (approval).")] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int | None, Parameter(help="Only the newest N.", alias="-n", validator=Number(gte=1))] = None,
    json: Annotated[bool, Parameter(help="Print one JSON object for each event.", show_default=False)] = False,
) -> None:
    """Show who did what and when, oldest first."""
    if follow and until is not None:
        raise UsageError("--follow never ends, and --until does. Give one of them.")
    wanted = timeline.Filter(agent, conversation, result, type, *_period(since, until))
    shown, altered = 0, 0
    with connected(this_home()) as db:
        view = Timeline(head(db)[0])
        for entries in timeline.pages(db, wanted, limit, follow=follow):
            if json:
                for entry in entries:
                    print_json(entry)
            else:
                view.show(entries)
            shown += len(entries)
            altered += sum(not entry.intact for entry in entries)
    if not shown:
        note("No events match.")
    _require_unaltered(altered)


@app.command
def replay(*, until: Until = None, json: Json = False) -> None:
    """Show the home as it stood at a position or time. Nothing is changed."""
    _, moment = _period(None, until)
    with progress_bars() as progress:
        replayed = state.at(this_home(), moment, progress, for_owner=True)
    if json:
        print_json(replayed.state)
    else:
        print_state(replayed)


@app.command
def diff(
    start: Annotated[str, Parameter(name="FROM", help="A position or time. A day or a month means its start.")],
    end: Annotated[
        str | None, Parameter(name="TO", help="A position or time, or else now. A day or a month means its end.")
    ] = None,
    /,
    *,
    json: Json = False,
) -> None:
    """Show what was added, removed and changed between two positions or times."""
    first, last = _period(start, end)
    with progress_bars() as progress:
        difference = state_diff.between(this_home(), first, last, progress)
    if json:
        print_json(difference)
    else:
        print_difference(difference)


@app.command
def report(
    *,
    since: Since = None,
    until: Until = None,
    format: Annotated[formats.Format | None, Parameter(help="Without it, html, or csv for a .csv file.")] = None,
    output: Annotated[
        Path, FILE_OR_STREAM, Parameter(help="The file to make, which must not exist, or - for stdout.", alias="-o")
    ] = STREAM,
) -> None:
    """Report a period's files, decisions, changes of access, erasures and cost, and verify the home."""
    _period(since, until)
    if output is STREAM and sys.stdout.isatty():
        raise UsageError("A report is a file. Give --output FILE, or redirect it.")
    with nullcontext(sys.stdout.buffer) if output is STREAM else new_file(output) as file:
        with progress_bars() as progress:
            made = contents.gather(this_home(), since, until, time.time_ns() // 1_000_000, progress)
        formats.write(made, format or ("csv" if output.suffix.lower() == ".csv" else "html"), file)
        file.flush()
    if output is not STREAM:
        say(f"Saved {output}.")
    if not made.verdict.ok:
        raise Damaged("The home is damaged, and the report says where. Run `turnlog verify`.")


@app.command
def explain(
    id: Annotated[str | None, Parameter(help="A result's, conversation's or approval's id, or its start.")] = None,
    /,
    *,
    file: Annotated[
        Path | None, FILE_OR_STREAM, Parameter(help="Find the results that have this file's bytes. - is stdin.")
    ] = None,
    json: Json = False,
) -> None:
    """Tell how a result or a conversation came to be, or what became of a held tool call."""
    if id is not None and file is None:
        found = stories.of_id(this_home(), id)
    elif file is not None and id is None:
        with reading(file) as opened:
            sha256 = hashlib.file_digest(opened, "sha256").hexdigest()
        found = stories.of_hash(this_home(), sha256)
    else:
        raise UsageError("Give either an id or --file PATH.")
    if json:
        print_json(found)
    else:
        for number, story in enumerate(found.stories, 1):
            if (total := len(found.stories)) > 1:
                say("\n" * (number > 1) + f"── Result {number} of {total} with these bytes ──\n", "dim")
            print_story(story)
    if alterations := found.alterations():
        raise Damaged(" ".join([*alterations, "Run `turnlog verify`."]))


def _period(since: str | None, until: str | None) -> tuple[moments.Moment | None, moments.Moment | None]:
    try:
        return moments.period(since, until, time.time_ns() // 1_000_000)
    except InvalidRequest as error:
        raise UsageError(str(error)) from None


def _require_unaltered(altered: int) -> None:
    if altered:
        raise Damaged(f"The log was altered: the hash is wrong for {altered} of these events. Run `turnlog verify`.")
