"""`turnlog source`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ...wire.sources import Source, SourceReply
from ..arguments import AgentName, Connected, Json, Limit, Offset, Yes
from ..display.output import answer, page_footer, table
from ..exits import UsageError
from ..stdin import confirm

app = App(name="source")

Name = Annotated[str, Parameter(help="The source's name.")]


@app.command
async def add(
    agent: AgentName,
    name: Name,
    /,
    *,
    sqlite: Annotated[Path | None, Parameter(help="A SQLite file on the daemon's machine.")] = None,
    postgres_env: Annotated[str | None, Parameter(help="The daemon's variable that holds a PostgreSQL URL.")] = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Let an Agent read a database."""
    if (sqlite is None) == (postgres_env is None):
        raise UsageError("Give either --sqlite PATH or --postgres-env VARIABLE.")
    source = await client.agent(agent).add_source(name, path=sqlite, url_env=postgres_env)
    answer(SourceReply(source), json, f"{agent} can now read {source.name} ({_location(source)}).")


@app.command(name="list")
async def list_sources(
    agent: AgentName, /, *, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List an Agent's sources, newest first."""
    page = await client.agent(agent).sources(limit=limit, offset=offset)
    rows = ((source.name, source.kind, _location(source)) for source in page.sources)
    answer(page, json, table(("Source", "Kind", "Where"), rows, wrap=("Source", "Where")), page_footer(page, "sources"))


@app.command
async def rm(agent: AgentName, name: Name, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Take a source away. The database itself is not touched."""
    if not yes:
        confirm(await client.agent(agent).preview_remove_source(name))
    answer(await client.agent(agent).remove_source(name), json, f"Removed source {name}.")


def _location(source: Source) -> str:
    return source.path or f"${source.url_env}"
