"""`turnlog events`."""

import asyncio
import re
import sys
from collections.abc import Iterator
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.validators import Number

from ...client.home import connect
from ...services.backup.exports import Exports
from ...services.maintenance import log_export
from ...services.progress import quietly
from ...wire.base import MAX_INTEGER
from ...wire.events import LoggedEvent
from ...wire.limits import EVENT_PAGE_DEFAULT, EVENT_PAGE_MAX
from ..arguments import Connected, Json
from ..display.output import answer, when
from ..display.progress import progress_bars
from ..expecting import Expect, Key, expected, held_line
from ..offline import means_another_daemon, this_home
from ..restoring import Force, Until, moment_of, restore_home
from ..streams import FILE_OR_STREAM, STREAM, name_of, reading

app = App(name="events")

_UUID_TAIL = re.compile(r"(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@app.command(name="list")
async def list_events(
    *,
    after: Annotated[int | None, Parameter(help="Start after this position.", validator=Number(gte=0))] = None,
    limit: Annotated[
        int, Parameter(help="How many to list.", validator=Number(gte=1, lte=EVENT_PAGE_MAX))
    ] = EVENT_PAGE_DEFAULT,
    stream: Annotated[str | None, Parameter(help="Only this stream's, by its full name.")] = None,
    type: Annotated[str | None, Parameter(help="Only a type (result.released) or a family (approval).")] = None,
    follow: Annotated[
        bool, Parameter(help="Print events as they happen, from --after or else from now.", show_default=False)
    ] = False,
    json: Json = False,
    client: Connected,
) -> None:
    """List events, oldest first."""
    if follow:
        async for event in client.follow_events(after=after, stream=stream, type=type):
            answer(event, json, _event_line(event))
    else:
        page = await client.events(after=after or 0, limit=limit, stream=stream, type=type)
        more = f"For more, add --after {page.next}." if len(page.events) == limit else None
        answer(page, json, *map(_event_line, page.events), more if page.events else "No events.")


def _event_line(event: LoggedEvent) -> str:
    """An event in fixed columns, so that lines printed one by one still align."""
    return f"{event.position:>6}  {when(event.at)}  {event.type:<22}  {_UUID_TAIL.sub('', event.stream)}"


@app.command(name="export")
def export_events(
    *,
    after: Annotated[int, Parameter(help="Start after this position.", validator=Number(gte=0, lte=MAX_INTEGER))] = 0,
    content: Annotated[
        bool, Parameter(help="Add the texts, messages and files that the events cite.", show_default=False)
    ] = False,
    json: Annotated[bool, Parameter(show=False)] = True,
) -> None:
    """Write the log to stdout as JSON Lines: the home's, which needs no daemon, or that of TURNLOG_URL."""
    if means_another_daemon():
        asyncio.run(_export_from_daemon(after, content))
        return
    with progress_bars() as progress:
        shown = quietly if sys.stdout.isatty() else progress
        sys.stdout.buffer.writelines(log_export.export(this_home(), after, content=content, progress=shown))


async def _export_from_daemon(after: int, content: bool) -> None:
    async with connect() as client:
        async for line in client.export_events(after=after, content=content):
            sys.stdout.buffer.write(line)


@app.command(name="import")
def import_events(
    files: Annotated[
        list[Path], FILE_OR_STREAM, Parameter(help="A full export and its increments, in any order. - is stdin.")
    ],
    /,
    *,
    until: Until = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Check exports of the log, then make TURNLOG_HOME of them."""
    for file in files:
        if file is not STREAM:
            file.stat()  # a misspelt name is reported before the long work
    restore_home(partial(Exports, _opened(files)), moment_of(until), force, json)


def _opened(files: list[Path]) -> Iterator[tuple[str, BufferedReader]]:
    for file in files:
        with reading(file) as opened:
            yield name_of(file), opened


@app.command(name="verify")
def verify_export(
    file: Annotated[Path, FILE_OR_STREAM, Parameter(help="A file from `events export`. - reads it from stdin.")],
    /,
    *,
    expect: Expect = None,
    key: Key = None,
    json: Json = False,
) -> None:
    """Check the hash chain of an export, and any content in it."""
    awaited = expected(expect, key)
    with reading(file) as opened:
        first, head = log_export.check(opened, name_of(file), awaited)
    whole = f"Events {first:,} to {head.position:,} are whole, ending in\n  {head.hash}"
    answer({"ok": True, "first": first, "head": head}, json, whole, held_line(awaited))
