"""Exporting a conversation."""

import re
from collections.abc import Iterator
from typing import IO

from ...formats.times import utc_text
from ...projections import conversations, spans
from ...storage import disk
from ...storage.database import Db
from ...storage.home import Home
from ...wire.conversations import ExportFormat, Message
from ...wire.long_replies import json_pieces
from . import history, native, whole

EXPORT_TYPES = {
    "pi": ("jsonl", "application/x-ndjson"),
    "md": ("md", "text/markdown"),
    "json": ("json", "application/json"),
    "native": ("jsonl", "application/x-ndjson"),
}


def export(db: Db, home: Home, agent_id: str, conversation_id: str, format: ExportFormat) -> IO[bytes]:
    conversations.get(db, agent_id, conversation_id)
    return disk.spooled(home.staging, _exported_chunks(db, home, agent_id, conversation_id, format))


def _exported_chunks(db: Db, home: Home, agent_id: str, conversation_id: str, format: ExportFormat) -> Iterator[bytes]:
    if format == "native":
        yield from native.whole(db, conversation_id)
        return
    if format == "pi":
        with history.opened(db, home, agent_id, conversation_id) as transcript:
            yield from map(transcript.read, spans.oldest_first(db, conversation_id))
        return
    reply = whole.without_messages(db, agent_id, conversation_id)
    messages = history.all_messages(db, home, agent_id, conversation_id)
    if format == "json":
        yield from json_pieces(reply, messages)
    else:
        yield from (text.encode() for text in _markdown(reply.conversation.title, messages))


def _markdown(title: str, messages: Iterator[Message]) -> Iterator[str]:
    yield f"# {title}\n"
    for message in messages:
        yield f"\n## {' '.join(filter(None, (message.role.title(), message.tool_name)))}, {utc_text(message.at)}\n"
        if message.content:
            yield _fenced(message.content) if message.role == "tool" else f"\n{message.content}\n"
        yield from (_fenced(f"{call.name} {call.arguments}") for call in message.tool_calls or ())


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"\n{fence}\n{text}\n{fence}\n"
