"""Telling an Agent why its files were denied."""

from ...projections import approvals, results
from ...storage import texts
from ...storage.database import Db

TOLD_DENIALS = 10


def for_model(db: Db, agent_id: str, conversation_id: str) -> str:
    """Only the file's own conversation is told: the Agent's others may be other people's."""
    lines = []
    for hold in reversed(approvals.newly_denied_files(db, agent_id, conversation_id, TOLD_DENIALS)):
        name, reason = results.get_even_if_private(db, hold.result_id or "").name, texts.get_str(db, hold.reason)
        why = f"The reason: {reason}" if reason else "No reason was given."
        lines.append(f"Your file {name} was denied approval, so the user did not get it. {why}")
    return "\n".join(lines)
