"""What goes out. A send is requested in the same transaction as its cause, so nothing goes untold or is told twice."""

from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from ...events.approval import ApprovalDelivered, ApprovalDeliveryFailed
from ...events.run import BACKGROUND, RunState
from ...events.send import Send, SendDeferred, SendEnded, SendKind, SendRequested, SendStarted
from ...events.usage import LIMIT_SPENT
from ...projections import agents, approvals, jobs, runs, sends, telegram
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.approvals import ApprovalStatus
from ...wire.errors import NotFound

RETRY_AFTER_SECONDS = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
UNPAIRED = "The chat is no longer paired with this Agent, so nothing was sent."


def chat_for_files(tx: Transaction, run: RunState) -> int | None:
    """Where a run's files go besides the library: the chat that asked, or for background work the Agent's first."""
    run = jobs.asker(tx.db, run)
    if run.origin == "telegram":
        return int(run.cause_id or 0)
    paired = _paired(tx, run.agent_id) if run.origin in BACKGROUND else []
    return paired[-1] if paired else None


def request(
    tx: Transaction, agent_id: str, chat_id: int | None, kind: SendKind, text: str | None = None, **about: str | None
) -> None:
    tx.emit([SendRequested(send_id := str(uuid4()), agent_id, chat_id, kind, text=texts.put_str(tx.db, text), **about)])
    if chat_id is not None and not tx.home.settings.telegram_token:
        end(tx, send_id, "The daemon has no TURNLOG_TELEGRAM_TOKEN, so nothing was sent.")


def announce(tx: Transaction, agent_id: str, kind: SendKind, text: str | None = None, **about: str | None) -> None:
    """Tell the Agent's chats, and the notify URL if there is one."""
    for chat_id in (*_paired(tx, agent_id), *([None] if tx.home.settings.notify_url else ())):
        request(tx, agent_id, chat_id, kind, text, **about)


def run_ended(tx: Transaction, run: RunState) -> None:
    if run.status == "paused":  # its holds are announced, and the run that continues it replies
        return
    if (asker := jobs.asker(tx.db, run)).origin == "telegram":
        request(tx, run.agent_id, int(asker.cause_id or 0), "reply", run_id=run.id)
    if run.origin in BACKGROUND and run.status != "completed" and run.turn_index is not None:
        # The daily limit has its own notice, which a frequent schedule must not repeat all day.
        reason = texts.get_str(tx.db, run.reason) or ""
        if not reason.startswith(LIMIT_SPENT):
            announce(tx, run.agent_id, "failure", run_id=run.id)


def start(tx: Transaction, send_id: str) -> bool:
    """Whether it may go now."""
    send = sends.get(tx.db, send_id)
    if send.status != "pending":
        return False
    if send.chat_id is not None and telegram.agent_of(tx.db, send.chat_id) != send.agent_id:
        end(tx, send_id, UNPAIRED)
        return False
    if send.kind == "hold" and not _is(tx.db, send.approval_id, "pending"):
        end(tx, send_id, "The hold was no longer pending, so it was not announced.")
        return False
    if send.chat_id is None and not _still_has_subject(tx.db, send):
        end(tx, send_id, "What the notice was about has been erased, so it was not sent.")
        return False
    tx.emit([SendStarted(send_id)])
    return True


def tried(tx: Transaction, send_id: str, error: str | None, *, retry_at_once: bool = False) -> None:
    """The notify URL can tell a repeat by its id, so it gets more tries. A chat cannot."""
    send = sends.get(tx.db, send_id)
    if error and send.chat_id is None and send.status == "sending" and send.tries <= len(RETRY_AFTER_SECONDS):
        seconds = 0 if retry_at_once else RETRY_AFTER_SECONDS[send.tries - 1]
        tx.emit([SendDeferred(send_id, texts.put(tx.db, error.encode()), tx.now + seconds * 1000)])
    else:
        end(tx, send_id, error)


def end(tx: Transaction, send_id: str, error: str | None) -> None:
    send = sends.get(tx.db, send_id)
    if send.status in ("sent", "failed"):
        return
    tx.emit([SendEnded(send_id, texts.put_str(tx.db, error))])
    if send.kind == "file" and _is(tx.db, send.approval_id, "delivering"):
        how = ApprovalDelivered if error is None else ApprovalDeliveryFailed
        tx.emit([how(send.approval_id or "", texts.put_str(tx.db, error))])
    if error and send.kind == "file" and send.status == "sending":
        told = f"A file may not have reached you. {error} It is saved: turnlog result show {send.result_id}"
        request(tx, send.agent_id, send.chat_id, "text", told)


def give_up(tx: Transaction, concerned: Callable[[Send], bool], reason: str) -> None:
    for send in filter(concerned, sends.all_open(tx.db)):
        end(tx, send.id, reason)


def _still_has_subject(db: Db, send: Send) -> bool:
    with suppress(NotFound):
        return bool(agents.get(db, send.agent_id) and (not send.run_id or runs.get(db, send.run_id)))
    return False


def _is(db: Db, approval_id: str | None, status: ApprovalStatus) -> bool:
    with suppress(NotFound):
        return approvals.get(db, approval_id or "").status == status
    return False


def _paired(tx: Transaction, agent_id: str) -> list[int]:
    return (
        [pairing.chat_id for pairing in telegram.pairings(tx.db, agent_id)] if tx.home.settings.telegram_token else []
    )
