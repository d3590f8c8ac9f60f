"""`turnlog approval`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter
from rich.table import Table

from ...client.home import Client
from ...formats.phrases import short
from ...host.new_file import new_file
from ...wire.approvals import Approval, ApprovalReply, ApprovalStatus
from ...wire.call_text import message_text
from ...wire.limits import size_text
from ..arguments import FREE_TEXT, Connected, Id, Json, Limit, Offset, full_id
from ..display.held import subject, whole_call
from ..display.output import answer, fields, note, page_footer, say, table, when
from ..display.preview import print_preview
from ..display.shell import command
from ..streams import FILE_OR_STREAM, STREAM, stdout_for_file
from .agent import agent_names

app = App(name="approval")

Reason = Annotated[
    str | None, FREE_TEXT, Parameter(help="Kept with the decision. The Agent is told why its file or call was denied.")
]


@app.command(name="list")
async def list_approvals(
    *,
    status: Annotated[Literal[ApprovalStatus, "all"], Parameter(help="Only those in this state.")] = "pending",
    team: Annotated[str | None, Parameter(help="Only this Team's.")] = None,
    result: Annotated[str | None, Parameter(help="Only this result's. A held one needs its whole id.")] = None,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """List what waits for a decision, newest first."""
    page = await client.approvals(
        status=None if status == "all" else status,
        team_id=team,
        result_id=result and await full_id(client, "result", result),
        limit=limit,
        offset=offset,
    )
    things = "approvals" if status == "all" else f"{status} approvals"
    answer(page, json, await approval_table(client, page.approvals), page_footer(page, things))
    if not json and any((one.tool or one.excerpt is not None) and one.status == "pending" for one in page.approvals):
        note(f"Read all of a call or a message before you decide it: {command('approval', 'show', 'ID')}")


@app.command
async def show(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Show what is held, and how it was decided."""
    approval = await client.approval(await full_id(client, "approval", id))
    file, decider = approval.file, approval.decided_by and await _actor_name(client, approval.decided_by)
    values = {
        "Approval": approval.id,
        "Status": approval.status,
        "File": file and subject(approval),
        "Type": file and file.mime_type,
        "SHA-256": file and file.sha256,
        "Result": approval.result_id,
        "Message": approval.message and message_text(approval.message),
        "Attached": ", ".join(f"{one.name} ({size_text(one.byte_length)})" for one in approval.attachments),
        "System messages": approval.system and message_text(approval.system),
        "Team": approval.team_id,
        "Agent": (await agent_names(client))(approval.agent_id),
        "Conversation": short(approval.conversation_id),
        "Run": short(approval.run_id),
        "Continued in": approval.continued_run_id and short(approval.continued_run_id),
        "Created": when(approval.created_at),
        "Expires": when(approval.expires_at) if approval.status == "pending" else None,
        "Decided": approval.decided_at and f"{when(approval.decided_at)} by {decider}",
        "Reason": approval.decision_reason,
        "Error": approval.delivery_error,
    }
    answer(ApprovalReply(approval), json, fields(values), "" if approval.tool else None, whole_call(approval))


@app.command
async def preview(id: Id, /, *, client: Connected) -> None:
    """Print a held file, where `turnlog policy inspect` allows it. The log records the look."""
    approval = await client.approval(await full_id(client, "approval", id))
    print_preview(await client.preview_held_file(approval.id), approval.file.mime_type if approval.file else "")


@app.command
async def download(
    id: Id,
    /,
    *,
    output: Annotated[
        Path, FILE_OR_STREAM, Parameter(help="The file to make, which must not exist, or - for stdout.", alias="-o")
    ],
    client: Connected,
) -> None:
    """Save a held file without releasing it, where `turnlog policy inspect` allows it. The log records the look."""
    approval_id = await full_id(client, "approval", id)
    if output is STREAM:
        stdout_for_file(False).write(await client.download_held_file(approval_id))
        return
    with new_file(output) as file:
        size = file.write(await client.download_held_file(approval_id))
    say(f"Saved {output} ({size_text(size)}). The file is still held.")


@app.command
async def approve(id: Id, /, *, reason: Reason = None, json: Json = False, client: Connected) -> None:
    """Release a held file, or let a held message or tool call run."""
    approval = await client.approve(await full_id(client, "approval", id), reason=reason)
    if approval.tool:
        return _print_decided_call("Approved", approval, json)
    if approval.file and approval.result_id:
        line = f"Released {subject(approval)} as result {short(approval.result_id)}."
        step = command("result", "download", short(approval.result_id), "--output", f"./{approval.file.name}")
    else:
        line = f"Approved the message. It runs in conversation {short(approval.conversation_id)}."
        step = command("run", "follow", short(approval.run_id))
    answer(ApprovalReply(approval), json, line)
    if not json:
        note(f"  {step}")
    return None


@app.command
async def deny(id: Id, /, *, reason: Reason = None, json: Json = False, client: Connected) -> None:
    """Refuse what is held. A file's captured bytes are erased, and a message or a call does not run."""
    approval = await client.deny(await full_id(client, "approval", id), reason=reason)
    if approval.tool:
        _print_decided_call("Denied", approval, json)
    else:
        answer(ApprovalReply(approval), json, f"Denied {subject(approval)}.")


@app.command
async def cancel(id: Id, /, *, reason: Reason = None, json: Json = False, client: Connected) -> None:
    """Withdraw what is held. It ends as a denial does, but a paused run does not go on."""
    approval = await client.cancel_approval(await full_id(client, "approval", id), reason=reason)
    answer(ApprovalReply(approval), json, f"Cancelled {subject(approval)}.")


def _print_decided_call(verb: str, approval: Approval, json: bool) -> None:
    answer(ApprovalReply(approval), json, f"{verb} this call:", whole_call(approval))
    if json:
        return
    if approval.continued_run_id:
        note("  " + command("run", "follow", short(approval.continued_run_id)))
    else:
        note("The Agent has not gone on. Other calls of its reply may still wait: " + command("approval", "list"))


async def approval_table(client: Client, approvals: list[Approval]) -> Table | None:
    name_of = await agent_names(client)
    rows = (
        (short(found.id), subject(found), name_of(found.agent_id), found.status, when(found.created_at))
        for found in approvals
    )
    return table(("Id", "What", "Agent", "Status", "Created"), rows, wrap=("What", "Agent"))


async def _actor_name(client: Client, actor: str) -> str:
    """A device by its label, which the log keeps after it is revoked. A limited token is not told labels."""
    kind, _, token_id = actor.partition(":")
    if kind != "device":
        return actor
    created = (await client.events(stream=f"token:{token_id}", limit=1)).events
    return f"device {created[0].data['label']} ({short(token_id)})" if created else f"device {short(token_id)}"
