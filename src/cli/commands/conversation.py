"""`turnlog conversation`."""

import codecs
import shutil
import sys
from tempfile import SpooledTemporaryFile
from typing import Annotated
from uuid import uuid4

from cyclopts import App, Parameter

from ...client.agent import AgentClient
from ...formats.phrases import short
from ...wire.conversations import ConversationReply, ExportFormat, Shown
from ...wire.errors import ConversationUnavailable
from ...wire.limits import MIB, PAGE_MAX, size_text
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
    SourceName,
    full_id,
)
from ..display.creating import print_selection, tell_how_to_repeat
from ..display.messages import print_messages
from ..display.output import answer, excerpt, fields, page_footer, print_history_json, say, table, when, write
from ..exits import UsageError
from . import branches, erasing, importing, marking

app = App(name="conversation")


@app.command(name="list")
async def list_conversations(
    agent: AgentName,
    /,
    *,
    user: Annotated[str | None, Parameter(help="Only this end user's.")] = None,
    key: Annotated[str | None, Parameter(help="Only the one with this key, under --user or under none.")] = None,
    show: Annotated[Shown | None, Parameter(help="Without it, the current ones. With --json, all.")] = None,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """List conversations, pinned and then newest first. A * marks the selected one."""
    show = show or ("all" if json else "current")
    page = await client.agent(agent).conversations(limit=limit, offset=offset, key=key, user_id=user, show=show)
    rows = (
        (
            "*" if found.id == page.selection.conversation_id else "",
            short(found.id),
            found.title + " (pinned)" * found.pinned + " (archived)" * found.archived,
            excerpt(found.preview or "", 40),
            when(found.updated_at),
        )
        for found in page.conversations
    )
    answer(
        page,
        json,
        table(("", "Id", "Title", "Begins", "Updated"), rows, wrap=("Title", "Begins")),
        page_footer(page, "conversations"),
    )


@app.command
async def show(
    agent: AgentName,
    id: Annotated[str | None, Parameter(help="The id, or its first characters. Without it, the selected one.")] = None,
    /,
    *,
    limit: Annotated[Limit, Parameter(help="Only this many messages, from the end.")] = None,
    before: Annotated[str | None, Parameter(help="Only the messages before this message id.")] = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Read a conversation, without selecting it."""
    target = client.agent(agent)
    if id is None:
        if limit or before:
            raise UsageError("--limit and --before need the conversation's id.")
        if json:
            return print_history_json(await target.selected_messages(lazy=True))
        if not (id := (await target.selection()).conversation_id):
            return say("No conversation is selected.")
    history = await target.conversation(
        await full_id(client, "conversation", id), limit=limit, before=before, lazy=True
    )
    if json:
        return print_history_json(history)
    say(f"{history.conversation.title} ({short(history.conversation.id)})", "bold")
    if origin := importing.origin_of(history.conversation):
        say(origin, "dim")
    if history.has_more:
        say(f"For earlier messages, add --before {history.messages[0].id}.", "dim")
    return print_messages(history.messages) if history.messages else say("No messages.")


@app.command
async def new(
    agent: AgentName,
    /,
    *,
    title: Annotated[str | None, FREE_TEXT, Parameter(help="Without it, the conversation gets a number.")] = None,
    source: SourceName = None,
    request_id: RequestId = None,
    expected: ExpectedFlags = PRESENT_SELECTION,
    json: Json = False,
    client: Connected,
) -> None:
    """Start a conversation and select it. Earlier ones stay."""
    seen, request_id = await expected.selection(client, agent), request_id or str(uuid4())
    tell_how_to_repeat(("new", agent), request_id, seen, {"--title": title, "--source": source}, json)
    made = await client.agent(agent).new_conversation(
        title=title, source_id=source, expected_selection=seen, request_id=request_id
    )
    print_selection(made, json)


@app.command
async def rename(
    agent: AgentName,
    id: Id,
    title: Annotated[str, FREE_TEXT, Parameter(help="The new title.")],
    /,
    *,
    expected_title_revision: Annotated[int | None, Parameter(help="Refuse unless the title has this revision.")] = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Change a conversation's title."""
    target, id = client.agent(agent), await full_id(client, "conversation", id)
    revision = await _title_revision(target, id) if expected_title_revision is None else expected_title_revision
    renamed = await target.rename_conversation(id, title, revision)
    answer(ConversationReply(renamed), json, f"Renamed {short(renamed.id)} to {renamed.title}")


@app.command
async def head(agent: AgentName, /, *, json: Json = False, client: Connected) -> None:
    """Show the selection and the state of its history."""
    found = await client.agent(agent).head()
    values = {
        "Conversation": found.selection.conversation_id or "none",
        "Revision": found.selection.revision,
        "History": "unavailable; start a new conversation" if found.unavailable else size_text(found.size),
    }
    answer(found, json, fields(values))


@app.command
async def runs(
    agent: AgentName, id: Id, /, *, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List a conversation's runs, oldest first."""
    page = await client.agent(agent).conversation_runs_page(
        await full_id(client, "conversation", id), limit=limit, offset=offset
    )
    found = (turn.transcript.run for turn in page.runs)
    rows = ((run.turn_index, short(run.id), run.status, when(run.created_at), excerpt(run.message)) for run in found)
    listed = table(("Turn", "Run", "Status", "Created", "Message"), rows, wrap=("Message",))
    answer(page, json, listed, page_footer(page, "runs"))


async def _title_revision(agent: AgentClient, conversation_id: str) -> int:
    try:
        return (await agent.conversation(conversation_id, limit=1)).conversation.title_revision
    except ConversationUnavailable:  # it can still be renamed, and the list still has it
        offset = 0
        while page := (await agent.conversations(limit=PAGE_MAX, offset=offset)).conversations:
            for found in page:
                if found.id == conversation_id:
                    return found.title_revision
            offset += len(page)
        raise


@app.command
async def select(
    agent: AgentName, id: Id, /, *, expected: ExpectedFlags = PRESENT_SELECTION, json: Json = False, client: Connected
) -> None:
    """Resume a conversation: chat goes to it from now on."""
    id, seen = await full_id(client, "conversation", id), await expected.selection(client, agent)
    resumed = await client.agent(agent).select_conversation(id, expected_selection=seen)
    print_selection(resumed, json)


@app.command
async def fork(
    agent: AgentName,
    id: Id,
    /,
    *,
    message_id: Annotated[str | None, Parameter(help="The id of the last message to copy. Without it, all.")] = None,
    title: Annotated[str | None, FREE_TEXT, Parameter(help="The copy's title.")] = None,
    request_id: RequestId = None,
    expected: ExpectedFlags = PRESENT_SELECTION,
    json: Json = False,
    client: Connected,
) -> None:
    """Copy a conversation's history into a new one, and select that."""
    id, seen = await full_id(client, "conversation", id), await expected.selection(client, agent)
    request_id = request_id or str(uuid4())
    tell_how_to_repeat(("fork", agent, id), request_id, seen, {"--message-id": message_id, "--title": title}, json)
    made = await client.agent(agent).fork_conversation(
        id, message_id=message_id, title=title, expected_selection=seen, request_id=request_id
    )
    print_selection(made, json)


app.command(marking.pin)
app.command(marking.unpin)
app.command(marking.archive)
app.command(marking.unarchive)
app.command(branches.branches)
app.command(branches.switch)
app.command(erasing.rm)
app.command(erasing.clear)
app.command(importing.import_files, name="import")


@app.command
async def export(
    agent: AgentName,
    id: Id,
    /,
    *,
    format: Annotated[ExportFormat, Parameter(help="A Pi session, Markdown, JSON, or the imported file.")] = "pi",
    client: Connected,
) -> None:
    """Write a conversation to stdout."""
    chunks = client.agent(agent).export_conversation(await full_id(client, "conversation", id), format)
    if sys.stdout.seekable() and not sys.stdout.isatty():
        async for chunk in chunks:
            sys.stdout.buffer.write(chunk)
        return
    with SpooledTemporaryFile(MIB) as copy:  # a pager may pause for longer than the daemon waits
        async for chunk in chunks:
            copy.write(chunk)
        copy.seek(0)
        if sys.stdout.isatty():
            for text in codecs.iterdecode(iter(lambda: copy.read(MIB), b""), "utf-8", "replace"):
                write(text)
        else:
            shutil.copyfileobj(copy, sys.stdout.buffer)
