"""A run that pauses for tool calls, and the one run that continues it once they are decided."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import uuid4

from ...events import policy
from ...events.approval import (
    ApprovalCancelled,
    ApprovalDelivered,
    ApprovalDeliveryFailed,
    Hold,
    StoredCall,
    ToolStarted,
)
from ...events.base import recast
from ...events.policy import USER
from ...events.run import RunAbandoned, RunAccepted, RunState, StoredScope
from ...projections import approvals, jobs, policies, runs
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.errors import ApprovalStateConflict, CommunicationDenied, ConversationPaused, IntegrityFailed
from ..agents import policies as agent_policies

NO_LONGER_PERMITTED = "Policy or the Team's members have changed, and no longer permit this."
NOT_RUN = "The call was not run."
RESTORED = "The home was restored from a backup, and this call may have been run since."
OUTCOME_UNKNOWN = "The call had started when its run ended: outcome unknown. It is not run again."


class HeldCall(NamedTuple):
    call_id: str
    name: str
    server: str | None
    arguments: str


def hold(tx: Transaction, run: RunState, calls: Sequence[HeldCall]) -> None:
    today = agent_policies.of_agent(tx.db, run.agent_id)
    for call in calls:
        stored = StoredCall(call.call_id, call.name, call.server, texts.put(tx.db, call.arguments.encode()))
        agent_policies.hold(tx, today, run, call=stored)


def require_not_paused(db: Db, agent_id: str, conversation_id: str | None) -> None:
    if run_id := runs.paused_in(db, agent_id, conversation_id):
        pending = [call.id for call in approvals.calls_of(db, run_id) if call.status == "pending"]
        raise ConversationPaused(
            f"A tool call in this conversation waits for approval. See `turnlog approval show {pending[0]}`, "
            "then approve, deny or cancel it.",
            approvalId=pending[0],
            approvalIds=pending,
            runId=run_id,
            conversationId=conversation_id,
        )


def is_permitted(db: Db, call: Hold) -> bool:
    """Whether the Agent is still in that Team, and may still be asked by the user or, for a wake, by an Agent."""
    today = policies.get(db, call.team_id, call.agent_id)
    if jobs.asker(db, runs.get(db, call.run_id)).origin == "inbox":
        return any(edge.source_id is not USER and edge.target_id == call.agent_id for edge in today.edges)
    return policy.posture(today, USER, call.agent_id) is not None


def never_ran(db: Db, call_id: str | None) -> bool:
    """Whether this is a held call that was not started, neither here nor in the home that this was restored from."""
    return any(
        not call.started and RESTORED not in (texts.get_str(db, call.reason), texts.get_str(db, call.error))
        for call in approvals.of_call(db, call_id)
    )


def arguments_of(db: Db, call: Hold) -> str:
    if (arguments := texts.get_str(db, call.arguments)) is None:
        raise IntegrityFailed("The stored arguments of this call are damaged, so it cannot run. Deny it or cancel it.")
    return arguments


def continue_if_decided(tx: Transaction, run_id: str) -> None:
    """The next run belongs to one that was let in, so neither a full line nor a hold on inputs stops it."""
    calls, run = approvals.calls_of(tx.db, run_id), runs.get(tx.db, run_id)
    if not is_permitted(tx.db, calls[0]):
        abandon(tx, run, NO_LONGER_PERMITTED)
    elif all(call.status != "pending" for call in calls):
        accepted = RunAccepted(
            run_id=str(uuid4()),
            agent_id=run.agent_id,
            conversation_id=run.conversation_id,
            origin=run.origin,
            scope=recast(run.scope, StoredScope) if run.scope else None,
            request_id=None,
            fingerprint=None,
            message=None,
            attachments=None,
            held=False,
            cause_id=run.cause_id,
            depth=run.depth,
            continues=run.id,
        )
        tx.emit([accepted])


def abandon(tx: Transaction, run: RunState, reason: str) -> None:
    """End a pause with no further run. None of its calls runs, not even one that was approved."""
    if runs.paused_in(tx.db, run.agent_id, run.conversation_id) != run.id:
        return
    for call in approvals.calls_of(tx.db, run.id):
        if call.status == "pending":
            tx.emit([ApprovalCancelled(call.id, texts.put_str(tx.db, reason))])
        elif call.status == "delivering":
            end_call(tx, call.id, f"{NOT_RUN} {reason}")
    tx.emit([RunAbandoned(run.id, run.agent_id, run.conversation_id)])


def start_call(tx: Transaction, approval_id: str) -> str:
    """Give the approved arguments, once. This commits before the tool runs."""
    call = approvals.get(tx.db, approval_id)
    if call.status != "delivering" or call.started or call.continued_run_id is None:
        raise ApprovalStateConflict("This call has no approval that is still unused.")
    if not is_permitted(tx.db, call):
        raise CommunicationDenied(NO_LONGER_PERMITTED)
    arguments = arguments_of(tx.db, call)
    tx.emit([ToolStarted(call.id, call.agent_id, call.conversation_id, call.continued_run_id)])
    return arguments


def end_call(tx: Transaction, approval_id: str, error: str | None) -> None:
    """No erasure reaches `error`, so it must not quote the call or its result."""
    if approvals.get(tx.db, approval_id).status == "delivering":
        how = ApprovalDelivered if error is None else ApprovalDeliveryFailed
        tx.emit([how(approval_id, texts.put_str(tx.db, error))])


def end_calls_left(tx: Transaction, paused_run_id: str) -> None:
    """An approval does not outlive the run that was to use it."""
    for call in approvals.calls_of(tx.db, paused_run_id):
        end_call(tx, call.id, OUTCOME_UNKNOWN if call.started else f"{NOT_RUN} Its run ended first.")
