"""`turnlog search`, and the `conversation` commands that resume, fork, erase, import and export."""

import codecs
import os
import sys
from pathlib import Path
from typing import Annotated
from uuid import uuid4

from cyclopts import Parameter

from ..wire.conversations import Conversation
from ..wire.errors import InvalidRequest, TooLarge
from ..wire.library import Cleared, ExportFormat
from .agent import agent_names
from .arguments import (
    AS_IT_IS,
    FREE_TEXT,
    AgentName,
    Connected,
    Expected,
    Id,
    Json,
    Limit,
    Offset,
    RequestId,
    Yes,
    full_id,
)
from .creating import print_selection, tell_how_to_repeat
from .exits import ExitCode, UsageError, complain
from .output import answer, page_footer, short, table, write
from .progress import progress_bars
from .shell import command
from .stdin import confirm


async def search(
    *words: Annotated[str, FREE_TEXT, Parameter(help="The words to find.")],
    agent: Annotated[str | None, Parameter(help="Only this Agent's, by name or id.")] = None,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Find words in titles and messages, best match first."""
    if not words:
        raise UsageError(f"Give the words to find, as in `{command('search', 'budget', 'march')}`.")
    page = await client.search(" ".join(words), agent_id=agent, limit=limit, offset=offset)
    name_of = await agent_names(client)
    rows = (
        (
            name_of(hit.agent_id),
            short(hit.conversation_id),
            hit.title,
            hit.role or "title",
            " ".join(hit.snippet.split()),
        )
        for hit in page.hits
    )
    listed = table(("Agent", "Id", "Title", "In", "Match"), rows, wrap=("Agent", "Title", "Match"))
    answer(page, json, listed, page_footer(page, "matches"))


async def select(
    agent: AgentName, id: Id, /, *, expected: Expected = AS_IT_IS, json: Json = False, client: Connected
) -> None:
    """Resume a conversation: chat goes to it from now on."""
    id, seen = await full_id(client, "conversation", id), await expected.selection(client, agent)
    resumed = await client.agent(agent).select_conversation(id, expected_selection=seen)
    print_selection(resumed, json)


async def fork(
    agent: AgentName,
    id: Id,
    /,
    *,
    message_id: Annotated[str | None, Parameter(help="The id of the last message to copy. Without it, all.")] = None,
    title: Annotated[str | None, FREE_TEXT, Parameter(help="The copy's title.")] = None,
    request_id: RequestId = None,
    expected: Expected = AS_IT_IS,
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


async def rm(agent: AgentName, id: Id, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Erase a conversation's messages for good. Its results stay."""
    id = await full_id(client, "conversation", id)
    confirm(f"Erase conversation {short(id)} of {agent} for good?", yes)
    answer(await client.agent(agent).purge_conversation(id), json, f"Erased conversation {short(id)}.")


async def clear(agent: AgentName, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Erase all of an Agent's finished runs for good. Notes, results and workspace files stay."""
    confirm(f"Erase the conversations of {agent} for good?", yes)
    cleared = Cleared(await client.agent(agent).clear_conversations())
    answer(cleared, json, f"Erased {cleared.deleted_runs} run{'' if cleared.deleted_runs == 1 else 's'}.")


async def import_files(
    agent: AgentName,
    /,
    *paths: Annotated[Path, Parameter(help="Pi session files, or folders to search for *.jsonl.")],
    json: Json = False,
    client: Connected,
) -> ExitCode | None:
    """Bring in Pi sessions, without selecting them or changing the files."""
    if not paths:
        raise UsageError("Give the Pi session files to import, or a folder of them.")
    target = client.agent(agent)
    await target.selection()  # an unknown Agent is one error, not one for each file
    failures: list[Exception] = []
    files = [file for path in paths for file in _session_files(path, failures)]
    imported: dict[str, Conversation] = {}
    try:
        with progress_bars() as progress:
            for done, file in enumerate(files):
                progress("Importing", done, len(files))
                try:
                    conversation = await target.import_conversation(file)
                    imported[conversation.id] = conversation
                except (InvalidRequest, TooLarge, OSError) as error:
                    failures.append(error)
    finally:
        for failure in failures:
            complain(failure)
    listed = table(("Id", "Title"), ((short(one.id), one.title) for one in imported.values()), wrap=("Title",))
    summary = f"{len(imported)} imported, {len(failures)} refused." if failures else f"{len(imported)} imported."
    answer({"conversations": list(imported.values())}, json, listed, summary)
    return ExitCode.FAILED if failures else None


async def export(
    agent: AgentName,
    id: Id,
    /,
    *,
    format: Annotated[ExportFormat, Parameter(help="A Pi session, Markdown or JSON.")] = "pi",
    client: Connected,
) -> None:
    """Write a conversation to stdout."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a chunk can end inside a character
    async for chunk in client.agent(agent).export_conversation(await full_id(client, "conversation", id), format):
        if sys.stdout.isatty():
            write(decoder.decode(chunk))
        else:
            sys.stdout.buffer.write(chunk)


def _session_files(path: Path, failures: list[Exception]) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    walked = os.walk(path, onerror=failures.append)  # `rglob` would pass over an unreadable folder in silence
    found = sorted(Path(folder, name) for folder, _, names in walked for name in names if name.endswith(".jsonl"))
    if not found:
        failures.append(InvalidRequest(f"{path} holds no *.jsonl files. Give a folder of Pi sessions."))
    return found
