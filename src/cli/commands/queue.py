"""`turnlog queue` and `turnlog send`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ...formats.phrases import short
from ...wire.errors import CommunicationPending
from ...wire.queue import QueueItemReply
from ..arguments import (
    FREE_TEXT,
    PRESENT_SELECTION,
    AgentName,
    Connected,
    ExpectedFlags,
    Id,
    Json,
    Limit,
    Offset,
    RequestId,
    full_id,
)
from ..chatting.sending import read_attachments
from ..display.held import print_held_input
from ..display.output import answer, excerpt, page_footer, table, when
from ..display.shell import command
from ..stdin import text_or_stdin
from ..streams import FILE_OR_STREAM

app = App(name="queue")

Message = Annotated[str, FREE_TEXT, Parameter(help="- reads it from stdin.")]


@app.command
async def add(
    agent: AgentName,
    message: Message,
    /,
    *,
    attach: Annotated[
        list[Path] | None,
        FILE_OR_STREAM,
        Parameter(help="A file to send, or - for stdin. Repeat it for more.", metavar="FILE"),
    ] = None,
    request_id: RequestId = None,
    expected: ExpectedFlags = PRESENT_SELECTION,
    json: Json = False,
    client: Connected,
) -> None:
    """Queue a message for the selected conversation, and do not wait for it."""
    files, seen = read_attachments(attach, message), await expected.selection(client, agent)
    try:
        item = await client.agent(agent).enqueue(
            text_or_stdin(message), expected_selection=seen, attachments=files, request_id=request_id
        )
    except CommunicationPending as pending:
        return print_held_input(pending, json)
    return answer(
        QueueItemReply(item), json, f"Queued as {short(item.id)}, for conversation {short(item.conversation_id)}."
    )


@app.command(name="list")
async def list_items(
    agent: AgentName, /, *, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List the queued messages that are pending, running or uncertain."""
    page = await client.agent(agent).queue(limit=limit, offset=offset)
    rows = ((short(item.id), item.status, when(item.created_at), excerpt(item.message)) for item in page.items)
    advice = [
        f"\n{short(item.id)} was cut off, and stops the queue. See what it did, then let the queue go on:\n"
        f"  {command('run', 'transcript', short(item.id))}\n  {command('queue', 'reconcile', agent, short(item.id))}"
        for item in page.items
        if item.status == "uncertain"
    ]
    listed = table(("Id", "Status", "Queued", "Message"), rows, wrap=("Message",))
    answer(page, json, listed, page_footer(page, "queued messages"), *advice)


@app.command
async def cancel(agent: AgentName, id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Take a pending message out of line."""
    item = await client.agent(agent).cancel_item(await full_id(client, "run", id))
    answer(QueueItemReply(item), json, f"Cancelled {short(item.id)}.")


@app.command
async def reconcile(agent: AgentName, id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Acknowledge an uncertain message, so that the queue goes on. It is not run again."""
    item = await client.agent(agent).reconcile_item(await full_id(client, "run", id))
    answer(QueueItemReply(item), json, f"Reconciled {short(item.id)}.")


async def send(
    agent: AgentName,
    message: Message,
    /,
    *,
    sender: Annotated[str, Parameter(name="--from", help="The Agent that it comes from.")],
    json: Json = False,
    client: Connected,
) -> None:
    """Wake an Agent with a message from another."""
    try:
        run = await client.agent(agent).send_message(text_or_stdin(message), sender=sender)
    except CommunicationPending as pending:
        return print_held_input(pending, json)
    return answer(run, json, f"Run {short(run.run_id)} in conversation {short(run.conversation_id)}.")
