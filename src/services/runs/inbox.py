"""Messages from one Agent to another."""

from ...events.run import RunState
from ...projections import agents, runs
from ...storage.transaction import Transaction
from ...wire.errors import CommunicationDenied
from ...wire.limits import WAKE_CHAIN
from ...wire.runs import WORKSPACE_TOOLS, Input, Scope
from . import inputs
from .inputs import Submission

WAKE_SCOPE = Scope((*WORKSPACE_TOOLS, "send_message"))


def send(tx: Transaction, sender: str, recipient: str, text: str, from_run_id: str | None = None) -> RunState:
    """Both Agents are given by id or name. Returns the recipient's wake."""
    author, depth = agents.get(tx.db, agents.id_of(tx.db, sender)), 1
    if from_run_id:
        depth += runs.get(tx.db, from_run_id).depth
    if depth > WAKE_CHAIN:
        raise CommunicationDenied(
            f"{WAKE_CHAIN} Agents have woken each other in a row, which is the limit. Send no more."
        )
    given = Input(f"[A message from Agent {author.profile.name}]\n\n{Input(text).message}")
    wake = Submission("inbox", given, scope=WAKE_SCOPE, sender_id=author.id, cause_id=from_run_id, depth=depth)
    return inputs.admit(tx, agents.id_of(tx.db, recipient), wake)[0]
