"""`turnlog open`."""

from typing import Annotated

from cyclopts import Parameter

from ..arguments import Connected, Json
from ..display.output import answer, note
from ..exits import UsageError


async def open_link(
    path: Annotated[str | None, Parameter(help="Where the link leads, such as /approvals.")] = None,
    /,
    *,
    json: Json = False,
    client: Connected,
) -> None:
    """Print a link that signs a browser in as the owner."""
    if path and not path.startswith("/"):
        raise UsageError("PATH is a page of this daemon, so it must start with /.")
    link = await client.sign_in_link(next=path)
    answer(link, json, link.url)
    if not json:
        note("It works once, and only for a few minutes.")
