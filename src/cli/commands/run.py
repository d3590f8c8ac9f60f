"""`turnlog run` and `turnlog cancel`."""

from typing import Annotated, Any

from cyclopts import App, Parameter

from ...formats.phrases import short
from ...wire.errors import CommunicationPending
from ...wire.runs import Origin, RunStatus
from ...wire.usage import dollars
from ..arguments import (
    FREE_TEXT,
    AgentFilter,
    AgentName,
    Connected,
    FilesOnly,
    Id,
    Json,
    Limit,
    Offset,
    RequestId,
    SourceName,
    full_id,
)
from ..display.held import print_held_input
from ..display.messages import exit_code, print_messages, print_run
from ..display.output import answer, excerpt, fields, note, page_footer, print_json, say, table, when
from ..exits import ExitCode
from ..stdin import text_or_stdin
from .agent import agent_names

app = App(name="run")


@app.command
async def start(
    agent: AgentName,
    message: Annotated[str, FREE_TEXT, Parameter(help="- reads it from stdin.")],
    /,
    *,
    conversation: Annotated[str | None, Parameter(help="Where to run it. Without it, in a new conversation.")] = None,
    source: SourceName = None,
    files_only: FilesOnly = False,
    request_id: RequestId = None,
    wait: Annotated[bool, Parameter(help="Wait for the run to end.", negative="--no-wait")] = True,
    json: Json = False,
    client: Connected,
) -> ExitCode | None:
    """Run a message, once the Agent is free. The selection stays."""
    target, text = client.agent(agent), text_or_stdin(message)
    where = None if conversation is None else await full_id(client, "conversation", conversation)
    how: dict[str, Any] = {"conversation_id": where, "source_id": source, "files_only": files_only}
    try:
        if wait and json:
            ended = await target.run(text, **how, request_id=request_id)
            print_json(ended)
            return exit_code(ended)
        run = await target.start_run(text, **how, request_id=request_id)
    except CommunicationPending as pending:
        print_held_input(pending, json)
        return None
    line = f"Run {short(run.run_id)} in conversation {short(run.conversation_id)}."
    if not wait:
        answer(run, json, line)
        return None
    note(line)
    return await print_run(client, client.follow_run(run.run_id), json)


@app.command(name="list")
async def list_runs(
    *,
    agent: AgentFilter = None,
    status: Annotated[RunStatus | None, Parameter(help="Only those in this state.")] = None,
    origin: Annotated[Origin | None, Parameter(help="Only those that came this way.")] = None,
    since: Annotated[str | None, Parameter(help="From a date, a time, an age such as 2h, or a position.")] = None,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """List the runs of all Agents, newest first."""
    page = await client.runs(agent_id=agent, status=status, origin=origin, since=since, limit=limit, offset=offset)
    name_of = await agent_names(client)
    rows = (
        (short(run.id), name_of(run.agent_id), run.origin, run.status, when(run.created_at), excerpt(run.message, 40))
        for run in page.runs
    )
    listed = table(("Id", "Agent", "Origin", "Status", "Created", "Message"), rows, wrap=("Agent", "Message"))
    answer(page, json, listed, page_footer(page, "runs"))


@app.command(name="cancel")
async def cancel_run(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Stop one run, whether it is running, waiting, held or paused."""
    await client.cancel_run(run_id := await full_id(client, "run", id))
    if not json:  # the API's reply is empty
        say(f"Cancelled run {short(run_id)}.")


@app.command
async def show(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Show a run and how it ended."""
    reply = await client.get_run(await full_id(client, "run", id))
    run, ended = reply.run, reply.result
    values: dict[str, object] = {
        "Run": run.id,
        "Conversation": short(run.conversation_id),
        "Created": when(run.created_at),
        "Message": excerpt(run.message, 200),
        "Status": run.status,
    }
    if ended:
        values |= {
            "Reason": ended.reason,
            "Reply": excerpt(ended.final_text, 200),
            "Steps": ended.steps,
            "Tokens": f"{ended.usage.input_tokens} in, {ended.usage.output_tokens} out",
            "Cost": dollars(ended.usage.cost_usd) if ended.usage.input_tokens else None,
            "Approvals": " ".join(map(short, ended.approval_ids)),
            "Results": " ".join(map(short, ended.result_ids)),
        }
    answer(reply, json, fields(values))


@app.command
async def transcript(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Print a run's own messages."""
    reply = await client.transcript(await full_id(client, "run", id))
    if json:
        print_json(reply)
    else:
        say(f"Run {short(reply.run.id)}, {reply.run.status}", "bold")
        print_messages(reply.messages)


@app.command
async def follow(id: Id, /, *, json: Json = False, client: Connected) -> ExitCode:
    """Print a run from its start, then live. Ctrl-C leaves it running."""
    return await print_run(client, client.follow_run(await full_id(client, "run", id)), json)


async def cancel(agent: AgentName, /, *, json: Json = False, client: Connected) -> None:
    """Interrupt an Agent's run: of several, the selected conversation's."""
    await client.agent(agent).cancel()
    if not json:  # the API's reply is empty
        say("Cancelled the run.")
