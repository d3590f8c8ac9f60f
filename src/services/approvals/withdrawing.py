"""Cancelling a run that is not running: it waits, or something of it is held."""

from ...projections import approvals as approval_view
from ...projections import runs
from ...storage.transaction import Transaction
from ...wire.errors import AgentIdle
from ..runs import queue
from . import approvals


def withdraw_run(tx: Transaction, run_id: str) -> bool:
    """False if the run is running, which only the runner can stop. Files that it has delivered stay held."""
    run = runs.get(tx.db, run_id)
    if run.status == "running":
        return False
    if run.status == "waiting":
        queue.cancel(tx, run.agent_id, run.id)
        return True
    for hold in approval_view.in_status(tx.db, "pending"):
        if hold.run_id == run.id and not hold.result_id:
            approvals.cancel(tx, hold.id, "The run was cancelled.")  # which ends its other held calls too
            return True
    raise AgentIdle(f"This run has already ended ({run.status}), so nothing was cancelled.")
