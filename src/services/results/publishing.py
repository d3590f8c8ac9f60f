"""How a captured file becomes a result, and how private bytes that nobody can release any more are freed."""

from uuid import uuid4

from ...events import policy
from ...events import result as rules
from ...events.approval import ApprovalCancelled, ApprovalDenied, ApprovalExpired
from ...events.base import Value
from ...events.catalog import topic_of
from ...events.policy import USER
from ...events.result import ResultPublished, ResultReclaimed, ResultReleased
from ...formats.media import mime_type
from ...projections import approvals, quota, results, runs
from ...storage import blobs, log
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.errors import AgentIdle
from ...wire.results import Result
from ..agents import policies
from ..outbox import outbox


class Captured(Value, frozen=True):
    name: str
    data: bytes
    sha256: str


def publish(tx: Transaction, run_id: str, tool_call_id: str, file: Captured) -> Result:
    """The receipt has no `released_at` while the file is held."""
    run = runs.get(tx.db, run_id)
    if run.status != "running":
        raise AgentIdle("Only a running turn can deliver a file, and this one has ended.")
    if earlier := results.of_call(tx.db, run.conversation_id, tool_call_id):
        hold = approvals.of_result(tx.db, earlier.id)
        rules.require_repeatable(earlier, file.sha256, awaited=bool(hold and hold.status == "pending"))
        return earlier
    today = policies.of_agent(tx.db, run.agent_id)
    held = policy.needs_approval(today, run.agent_id, USER)
    reclaim(tx)
    rules.require_room(quota.get(tx.db, tx.home.settings.quota_bytes), len(file.data))

    result_id = str(uuid4())
    published = ResultPublished(
        result_id=result_id,
        team_id=today.team_id,
        agent_id=run.agent_id,
        conversation_id=run.conversation_id,
        run_id=run.id,
        tool_call_id=tool_call_id,
        policy_revision=today.revision,
        name=file.name,
        mime_type=mime_type(file.name),
        byte_length=len(file.data),
        sha256=file.sha256,
    )
    blobs.put(tx.db, result_id, file.data)
    tx.emit([published])
    if held:
        policies.hold(tx, today, run, result_id)
    else:
        tx.emit([ResultReleased(result_id)])
        if chat_id := outbox.chat_for_files(tx, run):
            outbox.request(tx, run.agent_id, chat_id, "file", result_id=result_id)
    return results.get_even_if_private(tx.db, result_id)


def reclaim(tx: Transaction, *, of_run: str | None = None, only: str | None = None) -> None:
    """Unless it is narrowed to a run or to one result, it looks at every held file of the home."""
    for result_id, approval_id in results.abandoned(tx.db, of_run, only):
        if _was_refused(tx.db, approval_id):
            tx.emit([ResultReclaimed(result_id)])
            blobs.erase(tx.db, result_id)
            tx.discards = True


def _was_refused(db: Db, approval_id: str) -> bool:
    """Ask the log, because a view may be damaged and the bytes cannot be made again."""
    refusals = [topic_of(kind) for kind in (ApprovalDenied, ApprovalCancelled, ApprovalExpired)]
    return bool(list(log.records(db, stream=ApprovalDenied(approval_id).stream, topics=refusals)))
