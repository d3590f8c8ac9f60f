"""`turnlog team`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ...wire.teams import Team, TeamReply
from ..arguments import Connected, Json, Limit, Offset, TeamId, Yes
from ..display.output import answer, fields, page_footer, table, when
from ..stdin import confirm

app = App(name="team")


@app.command(name="list")
async def list_teams(*, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected) -> None:
    """List Teams, newest first."""
    page, headers = await client.teams(limit=limit, offset=offset), ("Team", "Name", "Workspace")
    rows = ((team.id, team.name, _workspace_text(team)) for team in page.teams)
    answer(page, json, table(headers, rows, wrap=headers), page_footer(page, "Teams"))


@app.command
async def create(
    id: TeamId,
    /,
    *,
    name: Annotated[str | None, Parameter(help="A name for people.")] = None,
    link: Annotated[Path | None, Parameter(help="Use this existing folder as the workspace.")] = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Create a Team."""
    _print_team(await client.create_team(id, name=name, link=str(link.absolute()) if link else None), json)


@app.command
async def show(id: TeamId, /, *, json: Json = False, client: Connected) -> None:
    """Show a Team and where its workspace is."""
    _print_team(await client.team(id), json)


@app.command
async def rm(id: TeamId, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Delete a Team that has no Agents, with its results and its workspace. A linked folder stays."""
    team = await client.team(id)
    if not yes:
        confirm(await client.preview_delete_team(team.id))
    answer(await client.delete_team(team.id), json, f"Deleted Team {team.id}.")


def _print_team(team: Team, json: bool) -> None:
    values = {"Team": team.id, "Name": team.name, "Workspace": _workspace_text(team), "Created": when(team.created_at)}
    answer(TeamReply(team), json, fields(values))


def _workspace_text(team: Team) -> str:
    return f"{team.path} (linked)" if team.linked else team.path
