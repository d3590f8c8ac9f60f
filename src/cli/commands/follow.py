"""`turnlog follow`."""

import os
from typing import Annotated

from cyclopts import App, Parameter

from ...client.home import Client
from ...formats.phrases import short
from ...wire.errors import NotFound
from ...wire.follows import Follow, FollowList
from ...wire.limits import PAGE_MAX
from ..arguments import AgentFilter, AgentName, Connected, Json, Limit, Offset, Yes
from ..display.output import answer, note, page_footer, say, table
from ..display.shell import command
from ..exits import Declined, UsageError
from ..stdin import agrees, is_terminal
from .agent import agent_names

app = App(name="follow")


@app.command
async def add(
    agent: AgentName,
    folder: Annotated[str | None, Parameter(help="A folder on the daemon's machine.")] = None,
    /,
    *,
    yes: Yes = False,
    json: Json = False,
    client: Connected,
) -> None:
    """Import a folder's sessions, now and as they grow. With no folder, offer those of Claude Code, Codex and Pi."""
    if folder == "":
        raise UsageError("The folder's name is empty. Give one, or leave it out to be offered some.")
    target = client.agent(agent)
    name = (await target.get()).name
    added = [await target.add_follow(one) for one in ([folder] if folder else await _offer(client, yes))]
    lines = "\n".join(f"{name} follows {follow.path}." for follow in added)
    answer(FollowList(len(added), len(added), 0, added), json, lines)
    if not json:
        note(f"To see how far it has come: {command('follow', 'list')}")


@app.command(name="list")
async def list_follows(
    *, agent: AgentFilter = None, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List the followed folders, and the files that could not be imported."""
    page, name_of = await client.follows(agent_id=agent, limit=limit, offset=offset), await agent_names(client)
    rows = ((short(one.id), name_of(one.agent_id), one.path, f"{one.files:,}", _state(one)) for one in page.follows)
    listed = table(("Id", "Agent", "Folder", "Files", "State"), rows, wrap=("Agent", "Folder", "State"))
    answer(page, json, listed, page_footer(page, "folders"))
    for follow in () if json else page.follows:
        if follow.state == "paused":
            say(f"To go on: {command('follow', 'add', name_of(follow.agent_id), follow.path)}", "yellow")
        if follow.problem:
            say(f"{follow.path}: {follow.problem}", "red")
        for file in follow.skipped_files:
            say(f"Skipped {follow.path}/{file.path}: {file.reason}", "yellow")


@app.command
async def rm(
    agent: AgentName,
    folder: Annotated[str, Parameter(help="The folder, or the follow's id or its first characters.")],
    /,
    *,
    json: Json = False,
    client: Connected,
) -> None:
    """Stop following a folder. Its files, and what was imported from them, stay."""
    follows, path = (await client.follows(agent_id=agent, limit=PAGE_MAX)).follows, os.path.expanduser(folder)
    found = [one for one in follows if one.path in (os.path.abspath(path), os.path.realpath(path))]
    found = found or [one for one in follows if one.id.startswith(folder.lower())]
    if not folder or len(found) != 1:
        raise NotFound(f"{folder!r} does not name one folder that {agent} follows. See `turnlog follow list`.")
    removed = await client.agent(agent).remove_follow(found[0].id)
    answer(removed, json, f"Stopped following {found[0].path}. Its conversations stay.")


async def _offer(client: Client, yes: bool) -> list[str]:
    offers = await client.suggest_follows()
    if not offers:
        raise NotFound("The daemon finds no sessions of Claude Code, Codex or Pi. Give the folder that holds them.")
    if not yes and not is_terminal():
        raise UsageError(f"Found {', '.join(one.path for one in offers)}. Give a folder, or add --yes to follow all.")
    chosen = [one.path for one in offers if yes or agrees(f"Follow the sessions of {one.program} in {one.path}?")]
    if not chosen:
        raise Declined("Nothing was changed.")
    return chosen


def _state(follow: Follow) -> str:
    counts = (
        f"{count:,} {what}" for count, what in ((follow.waiting, "to read"), (follow.skipped, "skipped")) if count
    )
    return ", ".join((follow.state.replace("_", " "), *counts))
