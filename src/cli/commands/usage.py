"""`turnlog usage`."""

from typing import Annotated

from cyclopts import Parameter

from ...wire.usage import Grouping
from ..arguments import AgentFilter, Connected, Json
from ..display.usage import print_usage


async def usage(
    *,
    by: Annotated[Grouping, Parameter(help="What a row stands for.")] = "day",
    since: Annotated[str | None, Parameter(help="From this position or time on, such as today or 7d.")] = None,
    until: Annotated[str | None, Parameter(help="Up to this position or time, such as 2026-03-31.")] = None,
    agent: AgentFilter = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Show the tokens that models counted, and their cost."""
    report = await client.usage(by=by, since=since, until=until, agent_id=agent)
    print_usage(report, by, bool(since or until), json)
