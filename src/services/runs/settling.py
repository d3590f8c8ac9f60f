"""Ending a run: record its exit, and free what only it needed."""

from ...events.base import Span, Value, recast
from ...events.run import RunSettled, RunState, StoredUsage
from ...projections import runs
from ...storage import texts
from ...storage.transaction import Transaction
from ...wire.runs import ExitKind, Usage
from ..outbox import outbox
from ..results.publishing import reclaim
from . import pausing
from .pausing import HeldCall


class Outcome(Value, frozen=True):
    kind: ExitKind
    reason: str | None = None
    steps: int = 0
    usage: Usage = Usage()  # by its transcript, for a run that format 1 began: others record each request
    span: Span | None = None
    held: tuple[HeldCall, ...] = ()


def settle(tx: Transaction, run_id: str, outcome: Outcome) -> RunState:
    run = runs.get(tx.db, run_id)
    if run.exit_kind:
        return run
    reason = texts.put_str(tx.db, outcome.reason)
    usage = recast(outcome.usage if run.usage == Usage() else run.usage, StoredUsage)
    tx.emit(
        [
            RunSettled(
                run.id, run.agent_id, run.conversation_id, outcome.kind, reason, outcome.steps, usage, outcome.span
            )
        ]
    )
    if run.continues:
        pausing.end_calls_left(tx, run.continues)
    if outcome.kind == "paused":
        pausing.hold(tx, run, outcome.held)
    reclaim(tx, of_run=run.id)
    outbox.run_ended(tx, run := runs.get(tx.db, run_id))
    return run


def drop(tx: Transaction, run_id: str, reason: str) -> None:
    """End a run that never started, or give up one that is paused."""
    pausing.abandon(tx, runs.get(tx.db, run_id), reason)
    settle(tx, run_id, Outcome("interrupted", reason))
