"""Publishing, handing out and deleting results."""

import hashlib
import tempfile
from typing import IO
from uuid import uuid4

from ..events import result as rules
from ..events.base import Value
from ..events.result import ResultPublished, ResultReleased
from ..projections import agents, results, runs
from ..storage import blobs
from ..storage.database import Db
from ..storage.home import Home
from ..storage.transaction import Transaction
from ..wire.errors import AgentIdle, IntegrityFailed, ResultDeleted
from ..wire.limits import MIB
from ..wire.media import mime_type
from ..wire.results import Result

IN_MEMORY_BYTES = MIB


class Captured(Value, frozen=True):
    name: str
    data: bytes
    sha256: str


def publish(tx: Transaction, run_id: str, tool_call_id: str, file: Captured) -> Result:
    run = runs.get(tx.db, run_id)
    if run.status != "running":
        raise AgentIdle("Only a running turn can deliver a file, and this one has ended.")
    result_id, team_id = str(uuid4()), agents.get(tx.db, run.agent_id).team_id
    source = (team_id, run.agent_id, run.conversation_id, run.id, tool_call_id)
    blobs.put(tx.db, result_id, file.data)
    tx.emit([ResultPublished(result_id, *source, file.name, mime_type(file.name), len(file.data), file.sha256)])
    tx.emit([ResultReleased(result_id)])
    return results.get(tx.db, result_id)


def delete(tx: Transaction, result_id: str) -> None:
    tx.emit(rules.delete(results.get(tx.db, result_id)))
    blobs.erase(tx.db, result_id)


def download(db: Db, home: Home, result_id: str) -> tuple[Result, IO[bytes]]:
    result = results.get(db, result_id)
    if result.deleted_at is not None:
        raise ResultDeleted(f"{result.name} was deleted. Its receipt remains; ask the Agent to deliver it again.")
    return result, checked_copy(db, home, result)


def checked_copy(db: Db, home: Home, result: Result) -> IO[bytes]:
    """The bytes, verified, in a file of their own, so that a slow reader holds neither memory nor a snapshot."""
    copy = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(home.staging))  # noqa: SIM115
    digest = hashlib.sha256()
    for chunk in blobs.chunks(db, result.id):
        digest.update(chunk)
        copy.write(chunk)
    if (copy.tell(), digest.hexdigest()) != (result.byte_length, result.sha256):
        copy.close()
        raise IntegrityFailed(
            f"The stored bytes of {result.name} do not match its receipt, so none were sent. "
            "Restore a backup, or delete the result and have it delivered again."
        )
    copy.seek(0)
    return copy
