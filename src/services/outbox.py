"""What goes out. A send is requested in the same transaction as its cause, so nothing goes untold or is told twice."""

from collections.abc import Callable
from uuid import uuid4

from ..events.approval import ApprovalDelivered, ApprovalDeliveryFailed
from ..events.run import BACKGROUND, RunState
from ..events.send import Send, SendEnded, SendKind, SendRequested, SendStarted
from ..projections import approvals, chats, sends
from ..storage import texts
from ..storage.transaction import Transaction

UNPAIRED = "The chat is no longer paired with this Agent, so nothing was sent."


def chat_for_files(tx: Transaction, run: RunState) -> int | None:
    """Where a run's files go besides the library: the chat that asked, or for background work the Agent's first."""
    if run.origin == "telegram":
        return int(run.cause_id or 0)
    paired = _paired(tx, run.agent_id) if run.origin in BACKGROUND else []
    return paired[-1] if paired else None


def request(
    tx: Transaction, agent_id: str, chat_id: int | None, kind: SendKind, text: str | None = None, **about: str | None
) -> None:
    tx.emit([SendRequested(str(uuid4()), agent_id, chat_id, kind, text=texts.put_str(tx.db, text), **about)])


def announce(tx: Transaction, agent_id: str, kind: SendKind, text: str | None = None, **about: str | None) -> None:
    """Tell the Agent's chats, and the notify URL if there is one."""
    for chat_id in (*_paired(tx, agent_id), *([None] if tx.home.settings.notify_url else ())):
        request(tx, agent_id, chat_id, kind, text, **about)


def run_ended(tx: Transaction, run: RunState) -> None:
    if run.origin == "telegram":
        request(tx, run.agent_id, int(run.cause_id or 0), "reply", run_id=run.id)
    elif run.origin in BACKGROUND and run.status == "failed":
        announce(tx, run.agent_id, "failure", run_id=run.id)


def start(tx: Transaction, send_id: str) -> bool:
    """Whether it may go now."""
    send = sends.get(tx.db, send_id)
    if send.status != "pending":
        return False
    if send.chat_id is not None and chats.agent_of(tx.db, send.chat_id) != send.agent_id:
        end(tx, send_id, UNPAIRED)
        return False
    tx.emit([SendStarted(send_id)])
    return True


def end(tx: Transaction, send_id: str, error: str | None) -> None:
    send = sends.get(tx.db, send_id)
    if send.status in ("sent", "failed"):
        return
    tx.emit([SendEnded(send_id, texts.put_str(tx.db, error))])
    texts.erase(tx.db, send.text)
    if send.kind == "file" and any(hold.id == send.approval_id for hold in approvals.in_status(tx.db, "delivering")):
        how = ApprovalDelivered if error is None else ApprovalDeliveryFailed
        tx.emit([how(send.approval_id or "", texts.put_str(tx.db, error))])


def give_up(tx: Transaction, concerned: Callable[[Send], bool], reason: str) -> None:
    for send in filter(concerned, sends.all_open(tx.db)):
        end(tx, send.id, reason)


def _paired(tx: Transaction, agent_id: str) -> list[int]:
    return [pairing.chat_id for pairing in chats.pairings(tx.db, agent_id)] if tx.home.settings.telegram_token else []
