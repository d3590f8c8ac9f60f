"""Handing out and deleting results."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from ...events import result as rules
from ...projections import results
from ...storage import blobs, disk
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.transcript import Transcript
from ...wire.conversations import Message
from ...wire.errors import ConversationUnavailable, IntegrityFailed, ResultDeleted
from ...wire.results import Result, ResultSource
from ..conversations import history, whole


def delete(tx: Transaction, result_id: str) -> None:
    tx.emit(rules.delete(results.get(tx.db, result_id)))
    blobs.erase(tx.db, result_id)


def source(db: Db, home: Home, result_id: str) -> IO[bytes]:
    """A `ResultSource`, as JSON."""
    result = results.get(db, result_id)
    agent_id, conversation_id = result.agent_id, result.session_id

    def messages() -> Iterator[Message]:
        with history.opened(db, home, agent_id, conversation_id) as transcript:
            branch = former_branch(db, transcript, result) or history.backwards(db, conversation_id, transcript)
            yield from filter(None, map(pi.as_message, history.forwards(db, conversation_id, transcript, branch)))

    if results.run_is_kept(db, result_id):
        with suppress(ConversationUnavailable):
            return whole.spooled(home, ResultSource(True, agent_id, conversation_id, []), messages)
    return whole.spooled(home, ResultSource(available=False))


def former_branch(db: Db, transcript: Transcript, result: Result) -> history.Backwards | None:
    """What led to the end of the run that made a result, if its conversation has since gone another way."""
    start = results.span_start(db, result.id)
    return None if start is None else history.edited_away(db, result.session_id, transcript, start)


def kept(db: Db, result_id: str) -> Result:
    """A released result that still has its bytes."""
    result = results.get(db, result_id)
    if result.deleted_at is not None:
        raise ResultDeleted(f"{result.name} was deleted. Its receipt remains; ask the Agent to deliver it again.")
    return result


def download(db: Db, home: Home, result_id: str) -> tuple[Result, IO[bytes]]:
    result = kept(db, result_id)
    return result, checked_copy(db, home, result)


def checked_copy(db: Db, home: Home, result: Result) -> IO[bytes]:
    try:
        return disk.spooled_if_room(home.staging, lambda: blobs.checked_chunks(db, result))
    except IntegrityFailed:
        # The file's name stays out of the daemon's log, which no erasure reaches.
        home.damage.meet("result", result.id, "Its bytes do not match its receipt. Restore a backup, or delete it.")
        raise
