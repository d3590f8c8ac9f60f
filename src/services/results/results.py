"""Handing out and deleting results."""

from contextlib import suppress
from io import BytesIO
from typing import IO

from ...events import result as rules
from ...projections import results
from ...storage import blobs, disk
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...wire.conversations import Message
from ...wire.errors import ConversationUnavailable, IntegrityFailed, ResultDeleted
from ...wire.results import Result, ResultSource
from ..conversations import history


def delete(tx: Transaction, result_id: str) -> None:
    tx.emit(rules.delete(results.get(tx.db, result_id)))
    blobs.erase(tx.db, result_id)


def source(db: Db, home: Home, result_id: str) -> ResultSource:
    result = results.get(db, result_id)
    if not results.run_is_kept(db, result_id):
        return ResultSource(available=False)
    try:
        messages = former_branch(db, home, result) or history.messages(db, home, result.agent_id, result.session_id)
    except ConversationUnavailable:
        return ResultSource(available=False)
    return ResultSource(True, result.agent_id, result.session_id, messages)


def former_branch(db: Db, home: Home, result: Result) -> list[Message] | None:
    """The messages up to the end of the run that made a result, if its conversation has since gone another way."""
    start = results.span_start(db, result.id)
    return None if start is None else history.edited_away(db, home, result.agent_id, result.session_id, start)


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
        with suppress(OSError):
            return disk.spooled(home.staging, blobs.checked_chunks(db, result))
        return BytesIO(b"".join(blobs.checked_chunks(db, result)))  # a full disk must not keep people from their files
    except IntegrityFailed:
        # The file's name stays out of the daemon's log, which no erasure reaches.
        home.damage.meet("result", result.id, "Its bytes do not match its receipt. Restore a backup, or delete it.")
        raise
