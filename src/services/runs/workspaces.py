"""The workspace as a run may use it."""

from pathlib import Path

from ...projections import conversations, teams
from ...storage.database import Db
from ...storage.home import Home
from ...storage.workspaces.run_workspace import RunWorkspace
from ..store import Store
from . import causes


def root_of(db: Db, home: Home, agent_id: str, conversation_id: str) -> Path:
    """Where a conversation's runs work: in its Team's workspace, or in its end user's own folder."""
    return root_in(db, home, teams.of_agent(db, agent_id).id, conversations.user_hash(db, conversation_id))


def root_in(db: Db, home: Home, team_id: str, user: str | None) -> Path:
    return home.user_folder(team_id, user) if user else teams.get(db, team_id).workspace(home)


def of_run(store: Store, run_id: str, root: Path) -> RunWorkspace:
    first, stopped_at = store.read(causes.first_run, run_id)
    # The end of that millisecond, in nanoseconds.
    away_since = None if stopped_at is None else (stopped_at + 1) * 1_000_000
    return RunWorkspace(root, store.authorship, store.authorship.author(first, away_since))
