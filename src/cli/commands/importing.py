"""`turnlog conversation import`."""

import asyncio
import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ...client.agent import AgentClient
from ...formats.phrases import short
from ...wire.conversations import Conversation
from ...wire.errors import (
    AgentBusy,
    ConversationUnavailable,
    IntegrityFailed,
    InvalidRequest,
    NothingToImport,
    TooLarge,
)
from ..arguments import AgentName, Connected, Json
from ..display.failures import print_failure
from ..display.output import answer, table
from ..display.progress import progress_bars
from ..exits import ExitCode, UsageError
from ..streams import FILE_OR_STREAM, STREAM, reading

FILES_AT_ONCE = 4
LISTED_FILES = 100  # of those found in folders; thousands of rows take seconds to lay out
_OF_ONE_FILE = (InvalidRequest, TooLarge, OSError, AgentBusy, ConversationUnavailable, IntegrityFailed)


async def import_files(
    agent: AgentName,
    /,
    *paths: Annotated[
        Path, FILE_OR_STREAM, Parameter(help="Session files, folders to search for *.jsonl, or - for stdin.")
    ],
    again: Annotated[bool, Parameter(help="Bring back sessions whose conversations were erased.")] = False,
    json: Json = False,
    client: Connected,
) -> ExitCode | None:
    """Bring in sessions of Claude Code, Codex and Pi, without selecting them or changing the files."""
    if not paths:
        raise UsageError("Give the session files to import, or a folder of them.")
    target = client.agent(agent)
    await target.selection()  # an unknown Agent is one error, not one for each file
    failures: list[Exception] = []
    files = [file for path in paths for file in _session_files(path, failures)]
    found = {} if again else await target.unchanged_imports(file for file in files if file is not STREAM)
    unchanged, named = sum(map(bool, found.values())), set(paths)
    changed = [file for file in files if file is STREAM or file not in found]
    changed = [file for file in changed if file in named or not _is_empty(file)]  # a session that has yet to begin
    try:
        await _send(target, changed, again, found, failures)
    finally:
        for failure in failures:
            print_failure(failure)
    imported = {one.id: one for file in files if (one := found.get(file))}
    shown = named.union(changed[-LISTED_FILES:])  # a folder's old sessions would bury its new ones
    rows = {one.id: (short(one.id), one.title) for file in files if file in shown and (one := found.get(file))}
    listed = table(("Id", "Title"), rows.values(), wrap=("Title",))
    summary = _summary(len(imported), unchanged, sum(not one for one in found.values()), len(failures))
    answer({"conversations": list(imported.values())}, json, listed, summary)
    return ExitCode.FAILED if failures else None


def origin_of(conversation: Conversation) -> str:
    """Where a conversation was imported from, or nothing."""
    facts = (
        conversation.imported_from and f"Imported from {conversation.imported_from}",
        conversation.folder and f"in {conversation.folder}",
        conversation.parent_id and f"a subagent of {short(conversation.parent_id)}",
        conversation.continues_id and f"continuing {short(conversation.continues_id)}",
    )
    return ", ".join(filter(None, facts))


async def _send(
    target: AgentClient,
    files: list[Path],
    again: bool,
    found: dict[Path, Conversation | None],
    failures: list[Exception],
) -> None:
    waiting = enumerate(files)

    async def work() -> None:
        for done, file in waiting:
            progress("Importing", done, len(files))
            try:
                with reading(file) if file is STREAM else nullcontext(file) as source:
                    found[file] = await target.import_conversation(source, again=again)
            except NothingToImport:
                found[file] = None
            except _OF_ONE_FILE as error:
                failures.append(error)

    with progress_bars() as progress:
        workers = [asyncio.create_task(work()) for _ in range(FILES_AT_ONCE)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()


def _summary(imported: int, unchanged: int, left_out: int, refused: int) -> str:
    counts = (
        f"{imported} imported" + f" ({unchanged} unchanged)" * bool(unchanged) + f", {refused} refused" * bool(refused)
    )
    note = f" {left_out} left out, as erased or without messages; --again brings erased ones back."
    return f"{counts}.{note * bool(left_out)}"


def _session_files(path: Path, failures: list[Exception]) -> list[Path]:
    if path is STREAM or not os.path.isdir(path):
        return [path]
    walked = os.walk(path, onerror=failures.append)  # `rglob` would pass over an unreadable folder in silence
    folders = ((Path(folder), names) for folder, _, names in walked)
    found = [folder / name for folder, names in folders for name in names if name.endswith(".jsonl")]
    if not found:
        failures.append(InvalidRequest(f"{path} holds no *.jsonl files. Give a folder of sessions."))
    return sorted(found, key=lambda file: file.parts)


def _is_empty(file: Path) -> bool:
    with suppress(OSError):  # importing it tells why
        return file.stat().st_size == 0
    return False
