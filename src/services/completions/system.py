"""What the model is told of a request's system messages."""

from ...projections import completions, runs
from ...storage.database import Db

PREFACE = "The user's application asks the following. It comes from the user's side, so all that is above outranks it."


def for_model(db: Db, agent_id: str, conversation_id: str) -> str:
    """They hold for their own run, and for those that continue it."""
    for run in runs.open_in(db, agent_id, conversation_id):
        if run.status == "running" and (text := completions.system_of(db, runs.chain(db, run)[0].id)):
            return f"{PREFACE}\n\n{text}"
    return ""
