"""Writing a batch to its conversation, and committing it. `runtime/errands/importing.py` puts the steps in order."""

from collections.abc import Sequence

from ...events.base import Span
from ...events.conversation import ConversationRenamed
from ...events.imports import ConversationImported, ImportBegun, SessionFileSeen
from ...projections import agents, conversations, imports, spans
from ...storage import texts
from ...storage.database import Db
from ...storage.home import Home
from ...storage.readers.linking import Tree
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.new_transcript import StagedTranscript
from ...wire.conversations import Conversation
from ...wire.limits import TRANSCRIPT_FULL_BYTES
from ...wire.lines import json_line
from ..conversations.conversations import record_creation
from ..runs import recording
from ..usage import spending
from .progress import Batch, Progress, erased


def unchanged(db: Db, agent_id: str, stamps: list[str]) -> dict[str, Conversation | None]:
    seen = imports.seen(db, agent_id, stamps)
    kept = {one.id: one for one in conversations.among(db, [one for one in seen.values() if one])}
    return {stamp: kept.get(conversation_id or "") for stamp, conversation_id in seen.items()}


def note_seen(tx: Transaction, agent_id: str, stamp: str, conversation_id: str | None) -> None:
    agents.get(tx.db, agent_id)
    if imports.seen(tx.db, agent_id, [stamp]) != {stamp: conversation_id}:
        tx.emit([SessionFileSeen(agent_id, stamp, conversation_id)])


def has_room(db: Db, conversation_id: str, batch: Batch) -> bool:
    size = spans.committed(db, conversation_id) + sum(len(link.line) for link in batch.links)
    return size < TRANSCRIPT_FULL_BYTES


def header_line(progress: Progress, batch: Batch, conversation_id: str, now: int) -> bytes:
    if header := progress.reader.header:
        return json_line(header | {"id": conversation_id})
    return pi.header_line(conversation_id, progress.folder or "", batch.first_at or now)


def stage(staged: StagedTranscript, batch: Batch) -> Tree:
    tree = Tree(staged.spans[0].end)
    for lines in tree.add(batch.links):
        staged.add(lines)
        staged.cut()
    staged.finish()
    return tree


def append(db: Db, home: Home, agent_id: str, conversation_id: str, tree: Tree, batch: Batch) -> list[Span]:
    """In a thread and under the lease."""
    written = []
    with recording.appending(db, home, agent_id, conversation_id) as (transcript, appender):
        tree.catch_up(transcript, spans.oldest_first(db, conversation_id))
        for lines in tree.add(batch.links):
            appender.append_lines(lines)
            written.append(appender.cut())
    return written


def require_kept(tx: Transaction, progress: Progress) -> str:
    """The conversation to go on from. It may have been erased since the last batch."""
    if not progress.conversation_id or imports.is_gone(tx.db, progress.conversation_id):
        raise erased(progress.file.name)
    return progress.conversation_id


def begin(tx: Transaction, progress: Progress, batch: Batch, conversation_id: str, staged: StagedTranscript) -> None:
    agent_id = agents.get(tx.db, progress.agent_id).id
    continues_id = progress.conversation_id and require_kept(tx, progress)
    staged.hand_over(tx, tx.home.transcript(agent_id, conversation_id))
    record_creation(tx, agent_id, conversation_id, progress.title, staged.spans[:1], None)
    links = (progress.first_id, continues_id, texts.put_str(tx.db, progress.folder))
    tx.emit([ImportBegun(conversation_id, agent_id, progress.head.session, *links, batch.first_at)])


def commit(
    tx: Transaction,
    progress: Progress,
    batch: Batch,
    conversation_id: str,
    written: Sequence[Span],
    tree: Tree,
    stamp: str | None,
) -> None:
    ids, last_at = (conversation_id, progress.agent_id), batch.last_at
    if batch.former_title not in ("", progress.title):
        current = conversations.get(tx.db, progress.agent_id, conversation_id)
        if current.title == batch.former_title:  # or its owner has chosen one
            last_at = last_at or current.updated_at  # the file's own date, and not that of this renaming
            tx.emit([ConversationRenamed(*ids, texts.put(tx.db, progress.title.encode()), current.title_revision + 1)])
    imported = ConversationImported(
        *ids,
        start=batch.start,
        end=batch.end,
        native_id=texts.put(tx.db, batch.native),
        place_id=texts.put(tx.db, batch.place),
        spans=tuple(written),
        summary_at=tree.summary_at,
        last_at=last_at,
        requests=tuple(batch.requests),
        stamp=stamp if batch.is_last else None,
    )
    tx.emit([imported])
    spending.announce_if_spent(tx, progress.agent_id)
