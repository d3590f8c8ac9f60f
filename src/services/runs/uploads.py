"""Recording a run's uploads, and finding them again."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator, Set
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
from ...storage.workspaces.workspace import Workspace, WorkspaceError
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


def mentioned_in(text: str) -> list[str]:
    return _MENTION.findall(text)


def receipt_for(run_id: str, path: str, data: bytes) -> UploadReceipt:
    return UploadReceipt(run_id, path, len(data), hashlib.sha256(data).hexdigest())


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
    return _unchanged(workspace, _receipts(db, uploads.receipts_of_run(db, run_id)))


def unchanged_in(
    db: Db, workspace: Workspace, conversation_ids: Iterable[str], paths: Container[str]
) -> dict[str, bytes]:
    """The bytes at those of the paths that still hold what was uploaded in these conversations."""
    text_ids = (text_id for one in conversation_ids for text_id in uploads.receipts_of_conversation(db, one))
    return dict(_unchanged(workspace, (receipt for receipt in _receipts(db, text_ids) if receipt.path in paths)))


def _unchanged(workspace: Workspace, receipts: Iterable[UploadReceipt]) -> Iterator[tuple[str, bytes]]:
    for receipt in receipts:
        with suppress(WorkspaceError):
            data = workspace.capture(receipt.path, receipt.byte_length)
            if hashlib.sha256(data).hexdigest() == receipt.sha256:
                yield receipt.path, data


def _receipts(db: Db, text_ids: Iterable[str]) -> Iterator[UploadReceipt]:
    stored = filter(None, (texts.get(db, text_id) for text_id in text_ids))
    return (msgspec.json.decode(one, type=UploadReceipt) for one in stored)


def _newest_receipts(db: Db, team_id: str, user: str | None) -> dict[str, UploadReceipt]:
    """A name that came free may have gone to another run's upload, even one of the same bytes."""
    return {receipt.path: receipt for receipt in _receipts(db, uploads.receipts_in(db, team_id, user))}


def _mentioned(db: Db, home: Home, agent_id: str, conversation_id: str) -> list[str]:
    """A fork has no receipts, and nor has a run of format 1. Damage must not stand in the way of erasing."""
    with suppress(ConversationUnavailable, OSError), home.transcript(agent_id, conversation_id).open("rb") as lines:
        if any(b"[Attached: " in line for line in lines):
            messages = history.all_messages(db, home, agent_id, conversation_id)
            return [path for one in messages if one.role == "user" for path in mentioned_in(one.content)]
    return []
