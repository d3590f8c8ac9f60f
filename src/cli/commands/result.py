"""`turnlog result`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ...formats.phrases import short
from ...host.new_file import new_file
from ...wire.limits import size_text
from ...wire.lines import json_line
from ...wire.results import ResultReply
from ..arguments import AgentFilter, Connected, Id, Json, Limit, Offset, Yes, full_id
from ..display.messages import print_messages
from ..display.output import answer, fields, page_footer, print_history_json, print_json, say, table, when
from ..display.preview import print_preview
from ..display.progress import progress_bars
from ..display.shell import command
from ..stdin import confirm
from ..streams import FILE_OR_STREAM, STREAM, stdout_for_file
from .agent import agent_names

app = App(name="result")


@app.command(name="list")
async def list_results(
    *,
    team: Annotated[str | None, Parameter(help="Only this Team's.")] = None,
    agent: AgentFilter = None,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """List delivered files, newest first."""
    page = await client.results(team_id=team, agent_id=agent, limit=limit, offset=offset)
    name_of = await agent_names(client)
    rows = (
        (
            short(one.id),
            one.name,
            size_text(one.byte_length),
            name_of(one.agent_id, one.agent_name),
            when(one.created_at),
        )
        for one in page.results
    )
    listed = table(("Id", "Name", "Size", "Agent", "Created"), rows, wrap=("Name", "Agent"))
    answer(page, json, listed, page_footer(page, "results"))


@app.command
async def show(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Show a result's receipt."""
    result = await client.result(await full_id(client, "result", id))
    values = {
        "Result": result.id,
        "Name": result.name,
        "Type": result.mime_type,
        "Size": size_text(result.byte_length),
        "SHA-256": result.sha256,
        "Team": result.team_id,
        "Agent": (await agent_names(client))(result.agent_id, result.agent_name),
        "Conversation": short(result.session_id),
        "Created": when(result.created_at),
        "Deleted": None if result.deleted_at is None else when(result.deleted_at),
    }
    answer(ResultReply(result), json, fields(values))


@app.command
async def preview(id: Id, /, *, client: Connected) -> None:
    """Print a text result, or send an image to a pipe or file."""
    result = await client.result(await full_id(client, "result", id))
    print_preview(await client.preview_result(result.id), result.mime_type)


@app.command
async def source(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Read the conversation that made a result."""
    found = await client.result_source(await full_id(client, "result", id), lazy=True)
    if json:
        print_history_json(found)
    elif found.agent_id and found.session_id:
        say(f"Conversation {short(found.session_id)} with {(await agent_names(client))(found.agent_id)}", "bold")
        print_messages(found.messages or ())
    else:
        say("The conversation that made this result is gone or unreadable.")


@app.command
async def download(
    id: Id,
    /,
    *,
    output: Annotated[
        Path, FILE_OR_STREAM, Parameter(help="The file to make, which must not exist, or - for stdout.", alias="-o")
    ],
    json: Json = False,
    client: Connected,
) -> None:
    """Save a result's bytes, checked against its SHA-256."""
    result_id = await full_id(client, "result", id)
    if output is STREAM:
        stdout_for_file(json).write(await client.download_result(result_id))  # checked first: a pipe takes nothing back
        return
    with progress_bars() as progress:
        result = await client.save_result(result_id, output, partial(progress, "Downloading"))
    answer(ResultReply(result), json, f"Saved {output} ({size_text(result.byte_length)}). Its SHA-256 matches.")


@app.command
async def proof(
    id: Id,
    /,
    *,
    output: Annotated[
        Path | None, FILE_OR_STREAM, Parameter(help="The file to make, which must not exist. Else stdout.", alias="-o")
    ] = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Save a signed proof of how a result came to be, which anybody can check."""
    signed = await client.result_proof(await full_id(client, "result", id))
    if output is None or output is STREAM:
        return print_json(signed)
    with new_file(output) as file:
        file.write(json_line(signed))
    check = command("proof", "verify", str(output), "FILE", "--key", "PEM")
    return answer(signed, json, f"Saved {output}. With the key from `{command('key', 'show')}`, check it by\n  {check}")


@app.command
async def rm(id: Id, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Erase a result's bytes. Its receipt stays."""
    result = await client.result(await full_id(client, "result", id))
    if not yes:
        confirm(await client.preview_delete_result(result.id))
    answer(await client.delete_result(result.id), json, f"Deleted {result.name}.")
