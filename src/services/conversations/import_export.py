"""Importing conversations from Pi's files, and exporting them."""

import asyncio
import itertools
import re
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from pathlib import PurePath
from typing import IO
from uuid import UUID, uuid5

from ...projections import agents, conversations, spans
from ...storage import disk, file_steps, pi_import
from ...storage.database import Db
from ...storage.home import Home
from ...storage.new_transcript import StagedTranscript, staged_transcript
from ...storage.transaction import Transaction
from ...wire.conversations import Conversation, ExportFormat, History
from ...wire.limits import TITLE_CHARACTERS
from ...wire.lines import json_line
from ..store import Store
from . import history
from .conversations import record_creation

EXPORT_TYPES = {
    "pi": ("jsonl", "application/x-ndjson"),
    "md": ("md", "text/markdown"),
    "json": ("json", "application/json"),
}


async def import_session(
    store: Store, actor: str, agent_id: str, name: str, body: AsyncIterator[bytes]
) -> Conversation:
    """The conversation is not selected. The same file again gives the same one."""
    upload = file_steps.staging_path(store.home)
    try:
        with open(upload, "xb", opener=disk.private) as file:
            async for chunk in body:
                file.write(chunk)
        found = await asyncio.to_thread(pi_import.survey, upload, name)
        conversation_id = _id_for(store.db, agent_id, found.digest)
        if conversations.provenance(store.db, conversation_id):
            return conversations.get(store.db, agent_id, conversation_id)
        title = _title(found.name) or _title(PurePath(name).stem) or "Imported"
        with staged_transcript(store.home, pi_import.header_line(found, conversation_id)) as converted:
            await asyncio.to_thread(pi_import.convert, upload, name, found, converted)
            await asyncio.to_thread(converted.finish)
            return await store.write(actor, _adopt, agent_id, conversation_id, title, converted)
    finally:
        upload.unlink(missing_ok=True)


def export(db: Db, home: Home, agent_id: str, conversation_id: str, format: ExportFormat) -> IO[bytes]:
    conversations.get(db, agent_id, conversation_id)
    return disk.spooled(home.staging, _exported_chunks(db, home, agent_id, conversation_id, format))


def _exported_chunks(db: Db, home: Home, agent_id: str, conversation_id: str, format: ExportFormat) -> Iterator[bytes]:
    if format == "pi":
        with history.opened(db, home, agent_id, conversation_id) as transcript:
            yield from map(transcript.read, spans.oldest_first(db, conversation_id))
        return
    shown = history.show(db, home, agent_id, conversation_id, None, None)
    yield from [json_line(shown)] if format == "json" else (text.encode() for text in _markdown(shown))


def _markdown(shown: History) -> Iterator[str]:
    yield f"# {shown.conversation.title}\n"
    for message in shown.messages:
        at = datetime.fromtimestamp(min(max(message.at, 0) / 1000, 2**33), UTC).strftime("%Y-%m-%d %H:%M UTC")
        yield f"\n## {' '.join(filter(None, (message.role.title(), message.tool_name)))}, {at}\n"
        if message.content:
            yield _fenced(message.content) if message.role == "tool" else f"\n{message.content}\n"
        yield from (_fenced(f"{call.name} {call.arguments}") for call in message.tool_calls or ())


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"\n{fence}\n{text}\n{fence}\n"


def _id_for(db: Db, agent_id: str, digest: str) -> str:
    """An erased conversation's id is never used again, so a file that is brought back gets the next one."""
    ids = (str(uuid5(UUID(agent_id), f"{digest}:{attempt}")) for attempt in itertools.count())
    return next(one for one in ids if not ((origin := conversations.provenance(db, one)) and origin.erased))


def _title(name: str | None) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in name or "").split())[:TITLE_CHARACTERS].strip()


def _adopt(tx: Transaction, agent_id: str, conversation_id: str, title: str, staged: StagedTranscript) -> Conversation:
    agents.get(tx.db, agent_id)
    if not conversations.provenance(tx.db, conversation_id):  # or the same file was sent twice at once
        staged.hand_over(tx, tx.home.transcript(agent_id, conversation_id))
        record_creation(tx, agent_id, conversation_id, title, staged.spans, None, staged.summary_at)
    return conversations.get(tx.db, agent_id, conversation_id)
