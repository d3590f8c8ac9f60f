"""Deciding what policy has held."""

import hashlib
from collections.abc import Callable, Iterator
from typing import IO

from msgspec.structs import asdict, replace

from ...events import approval as rules
from ...events import policy
from ...events.approval import (
    ApprovalCancelled,
    ApprovalDelivered,
    ApprovalDelivering,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalInspected,
    ApprovalRetimed,
    Hold,
    Transition,
)
from ...events.result import ResultReleased
from ...projections import approvals, completions, policies, results, runs
from ...projections.bounds import UNBOUNDED, Bounds
from ...storage import texts
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...wire.approvals import Approval, ApprovalList, ApprovalStatus, HeldFile, HeldTool
from ...wire.base import Page
from ...wire.errors import ApprovalRevalidationFailed, Forbidden, PreviewUnsupported
from ...wire.results import Result
from ..outbox import outbox
from ..results import previews
from ..results.publishing import reclaim
from ..results.results import checked_copy
from ..runs import causes, inputs, pausing, settling
from ..runs.pausing import NO_LONGER_PERMITTED
from ..store import Store

EXCERPT_CHARACTERS = 500
CANCELLED_WITH_ANOTHER = "Another call of the same reply was cancelled."


async def approve(store: Store, actor: str, approval_id: str, reason: str | None) -> Approval:
    """Release a hold to where it was going, or deny it if today's policy does not permit that."""
    approval = await store.write(actor, _release, approval_id, reason)
    if approval.status == "denied":  # raised after the commit, so that the denial is kept
        raise ApprovalRevalidationFailed(f"{NO_LONGER_PERMITTED} The hold was denied.", approval=approval)
    return approval


def _release(tx: Transaction, approval_id: str, reason: str | None) -> Approval:
    hold = approvals.get(tx.db, approval_id)
    rules.require(hold, "pending", tx.now)
    today = policies.get(tx.db, hold.team_id)
    if today.second_person:
        policy.require_second_person(tx.actor, causes.starters(tx.db, hold.run_id))
    if not (pausing.is_permitted(tx.db, hold) if hold.call_id else policy.posture(today, *hold.parties)):
        return deny(tx, approval_id, NO_LONGER_PERMITTED)
    tx.emit(rules.advance(hold, ApprovalDelivering(hold.id, texts.put_str(tx.db, reason), today.revision), tx.now))
    if hold.call_id:
        pausing.arguments_of(tx.db, hold)  # what cannot be read cannot be approved
        pausing.continue_if_decided(tx, hold.run_id)
        return get(tx.db, hold.id)
    if hold.result_id:
        tx.emit([ResultReleased(hold.result_id)])
    else:
        inputs.let_in(tx, hold.run_id)
    if hold.chat_id:
        outbox.request(tx, hold.agent_id, hold.chat_id, "file", result_id=hold.result_id, approval_id=hold.id)
    else:
        tx.emit(rules.advance(approvals.get(tx.db, hold.id), ApprovalDelivered(hold.id), tx.now))
    return get(tx.db, hold.id)


def deny(tx: Transaction, approval_id: str, reason: str | None) -> Approval:
    return _end(tx, approvals.get(tx.db, approval_id), ApprovalDenied, reason)


def cancel(tx: Transaction, approval_id: str, reason: str | None) -> Approval:
    return _end(tx, approvals.get(tx.db, approval_id), ApprovalCancelled, reason)


def cancel_where(tx: Transaction, concerned: Callable[[Hold], bool], reason: str) -> None:
    expire(tx)
    for hold in filter(concerned, _pending(tx.db)):
        cancel(tx, hold.id, reason)


def expire(tx: Transaction) -> None:
    """A hold that a jump of the clock has hit starts its life again. A very long stop looks like such a jump."""
    for hold in _pending(tx.db):
        end = rules.expiry_by(hold, tx.now)
        if end is None:
            end = tx.now + hold.life_milliseconds
        if end != hold.expires_at:
            tx.emit([ApprovalRetimed(hold.id, end)])
        if end <= tx.now:
            _end(tx, approvals.get(tx.db, hold.id), ApprovalExpired, None)
            outbox.announce(tx, hold.agent_id, "expiry", approval_id=hold.id)


def inspect(tx: Transaction, approval_id: str) -> None:
    """Record a look at a held file. It commits before any byte is sent."""
    inspectable(tx.db, approval_id, tx.now)
    tx.emit([ApprovalInspected(approval_id)])


def preview(db: Db, home: Home, approval_id: str, now: int) -> tuple[Result, IO[bytes], str]:
    return previews.of(db, home, inspectable(db, approval_id, now))


def download(db: Db, home: Home, approval_id: str, now: int) -> tuple[Result, IO[bytes]]:
    result = inspectable(db, approval_id, now)
    return result, checked_copy(db, home, result)


def get(db: Db, approval_id: str) -> Approval:
    return _as_approval(db, approvals.get(db, approval_id))


def whole(db: Db, approval_id: str) -> Approval:
    """With all of a pending input, which is too much for a list or for the writer."""
    approval = get(db, approval_id)
    if approval.excerpt is None or not (given := inputs.stored_input(db, runs.get(db, approval.run_id))):
        return approval
    files = (
        HeldFile(one.name, one.mime_type, len(one.data), hashlib.sha256(one.data).hexdigest())
        for one in given.attachments
    )
    return replace(approval, message=given.message, attachments=tuple(files))


def page(
    db: Db,
    status: ApprovalStatus | None,
    team_id: str | None,
    result_id: str | None,
    page: Page,
    bounds: Bounds = UNBOUNDED,
) -> ApprovalList:
    holds, total = approvals.page(db, status, team_id, result_id, page, bounds)
    return ApprovalList(total, page.limit, page.offset, [_as_approval(db, hold) for hold in holds])


def _pending(db: Db) -> Iterator[Hold]:
    """Ending a held call can end the others of its reply, so those are looked at again."""
    for hold in approvals.in_status(db, "pending"):
        if not hold.call_id or approvals.get(db, hold.id).status == "pending":
            yield hold


def _end(tx: Transaction, hold: Hold, how: type[Transition], reason: str | None) -> Approval:
    transition = how(hold.id, texts.put_str(tx.db, reason))
    tx.emit(rules.advance(hold, transition, tx.now))
    if hold.result_id:
        reclaim(tx, only=hold.result_id)
    elif hold.call_id and how is ApprovalCancelled:
        settling.drop(tx, hold.run_id, CANCELLED_WITH_ANOTHER)
    elif hold.call_id:
        pausing.continue_if_decided(tx, hold.run_id)
    else:
        settling.drop(tx, hold.run_id, f"The message was not run: its approval is {rules.status_after(transition)}.")
        tx.discards = True  # its attachments
    return get(tx.db, hold.id)


def inspectable(db: Db, approval_id: str, now: int) -> Result:
    hold = approvals.get(db, approval_id)
    if not policies.get(db, hold.team_id).inspect_held:
        raise Forbidden(f"Held files stay sealed until the owner runs `turnlog policy inspect {hold.team_id} on`.")
    rules.require(hold, "pending", now)
    if hold.result_id is None:
        raise PreviewUnsupported("This approval holds no file.")
    return results.get_even_if_private(db, hold.result_id)


def _as_approval(db: Db, hold: Hold) -> Approval:
    file = excerpt = tool = system = None
    has_more = False
    if hold.result_id:
        result = results.get_even_if_private(db, hold.result_id)
        file = HeldFile(result.name, result.mime_type, result.byte_length, result.sha256)
    elif hold.tool_name:
        tool = HeldTool(hold.tool_name, texts.get_str(db, hold.arguments))
    elif hold.status == "pending":
        run = runs.get(db, hold.run_id)
        message, system = inputs.stored_message(db, run), completions.system_of(db, hold.run_id)
        excerpt = message[:EXCERPT_CHARACTERS]
        has_more = bool(excerpt != message or system or run.attachments)
    fields = {name: value for name, value in asdict(hold).items() if name in Approval.__struct_fields__}
    fields |= {"decision_reason": texts.get_str(db, hold.reason), "delivery_error": texts.get_str(db, hold.error)}
    return Approval(**fields, file=file, excerpt=excerpt, tool=tool, system=system, has_more=has_more)
