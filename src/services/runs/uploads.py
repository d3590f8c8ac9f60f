"""Recording a run's uploads, and finding them again."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from typing import NamedTuple

import msgspec

from ...events.run import RunState
from ...events.upload import UploadReceipt, UploadSaved
from ...projections import teams, uploads
from ...storage import texts
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...storage.workspace import Workspace, WorkspaceError
from ...wire.errors import ConversationUnavailable
from ..conversations import history
from . import workspaces

_MENTION = re.compile(r"^\[Attached: (uploads/.+)\]$", re.MULTILINE)


class Upload(NamedTuple):
    """It has no `receipt` if the file is not known to be the one that was saved."""

    workspace: Workspace
    path: str
    receipt: UploadReceipt | None


def mention(path: str) -> str:
    """How a message names its upload."""
    return f"[Attached: {path}]"


def record(tx: Transaction, run: RunState, receipts: list[UploadReceipt]) -> None:
    team_id = teams.of_agent(tx.db, run.agent_id).id
    for receipt in receipts:
        text = texts.put(tx.db, msgspec.json.encode(receipt))
        tx.emit([UploadSaved(run.id, run.agent_id, run.conversation_id, team_id, text)])


def find(db: Db, home: Home, agent_id: str, conversation_ids: Iterable[str], run_ids: Set[str]) -> list[Upload]:
    """The files that lie where these runs' uploads were saved, or that these conversations name as attached."""
    found: dict[tuple[object, str], Upload] = {}
    for conversation_id in conversation_ids:
        present = Workspace(workspaces.root_of(db, home, agent_id, conversation_id))
        for path in _mentioned(db, home, agent_id, conversation_id):
            found[present.root, path] = Upload(present, path, None)
    for team_id, user in {place for run_id in run_ids for place in uploads.places_of_run(db, run_id)}:
        workspace = Workspace(workspaces.root_in(db, home, team_id, user))
        for path, receipt in _newest_receipts(db, team_id, user).items():
            if receipt.run_id in run_ids:
                is_unchanged = workspace.holds_upload(path, receipt.byte_length, receipt.sha256)
                found[workspace.root, path] = Upload(workspace, path, receipt if is_unchanged else None)
    return [upload for upload in found.values() if upload.workspace.has(upload.path)]


def unchanged(db: Db, workspace: Workspace, run_id: str) -> Iterator[tuple[str, bytes]]:
    """The path and the bytes of each of a run's uploads that is still as it was saved."""
    for stored in filter(None, (texts.get(db, text_id) for text_id in uploads.receipts_of_run(db, run_id))):
        receipt = msgspec.json.decode(stored, type=UploadReceipt)
        with suppress(WorkspaceError):
            if (
                hashlib.sha256(data := workspace.capture(receipt.path, receipt.byte_length)).hexdigest()
                == receipt.sha256
            ):
                yield receipt.path, data


def _newest_receipts(db: Db, team_id: str, user: str | None) -> dict[str, UploadReceipt]:
    """A name that came free may have gone to another run's upload, even one of the same bytes."""
    stored = filter(None, (texts.get(db, text_id) for text_id in uploads.receipts_in(db, team_id, user)))
    return {receipt.path: receipt for receipt in (msgspec.json.decode(one, type=UploadReceipt) for one in stored)}


def _mentioned(db: Db, home: Home, agent_id: str, conversation_id: str) -> list[str]:
    """A fork has no receipts, and nor has a run of format 1. Damage must not stand in the way of erasing."""
    with suppress(ConversationUnavailable, OSError):
        if b"[Attached: " in home.transcript(agent_id, conversation_id).read_bytes():
            said = (one.content for one in history.messages(db, home, agent_id, conversation_id) if one.role == "user")
            return [path for text in said for path in _MENTION.findall(text)]
    return []
