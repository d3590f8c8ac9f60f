"""`turnlog events`."""

import re
from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.validators import Number

from ..wire.events import LoggedEvent
from ..wire.limits import EVENT_PAGE_DEFAULT, EVENT_PAGE_MAX
from .arguments import Connected, Json
from .output import answer, when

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
    type: Annotated[str | None, Parameter(help="Only this type, such as run.settled.")] = None,
    follow: Annotated[
        bool, Parameter(help="Print events as they happen, from --after or else from now.", show_default=False)
    ] = False,
    json: Json = False,
    client: Connected,
) -> None:
    """List events, oldest first."""
    if follow:
        async for event in client.follow_events(after=after):
            if stream in (None, event.stream) and type in (None, event.type):
                answer(event, json, _line(event))
    else:
        page = await client.events(after=after or 0, limit=limit, stream=stream, type=type)
        more = f"For more, add --after {page.next}." if len(page.events) == limit else None
        answer(page, json, *map(_line, page.events), more if page.events else "No events.")


def _line(event: LoggedEvent) -> str:
    """Fixed columns, so that lines printed one by one still align."""
    return f"{event.position:>6}  {when(event.at)}  {event.type:<22}  {_UUID_TAIL.sub('', event.stream)}"
