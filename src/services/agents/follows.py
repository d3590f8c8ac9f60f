"""Which folders of session files are followed."""

import os
from pathlib import Path
from uuid import uuid4

from ...events.follow import FollowAdded, FollowPaused, FollowRemoved
from ...projections import agents, follows
from ...storage.transaction import Transaction
from ...wire.errors import InvalidRequest
from ...wire.follows import Follow, NewFollow, SessionFolder
from ...wire.limits import FOLLOWS
from .paths import existing

# A program, the variable that moves its folder, that folder by default, and where in it the sessions are.
_PLACES = (
    ("Claude Code", "CLAUDE_CONFIG_DIR", "~/.claude", "projects"),
    ("Codex", "CODEX_HOME", "~/.codex", "sessions"),
    ("Codex", "CODEX_HOME", "~/.codex", "archived_sessions"),
    ("Pi", "PI_CODING_AGENT_DIR", "~/.pi/agent", "sessions"),
)


def add(tx: Transaction, agent_id: str, new: NewFollow) -> Follow:
    """Adding a folder again changes nothing, unless it is paused."""
    folder = existing(new.path, "folder", Path.is_dir)
    if tx.home.overlaps(folder):
        raise InvalidRequest(f"{folder} overlaps turnlog's own home. Give the folder that holds the session files.")
    for follow in follows.of_agent(tx.db, agents.get(tx.db, agent_id).id):
        if follow.path == str(folder):
            if follow.state != "paused":
                return follow
            remove(tx, agent_id, follow.id)
    if len(follows.active(tx.db)) >= FOLLOWS:
        raise InvalidRequest(f"A home follows at most {FOLLOWS} folders. Follow a folder that holds several of them.")
    tx.emit([added := FollowAdded(str(uuid4()), agent_id, str(folder))])
    return follows.get(tx.db, agent_id, added.follow_id)


def remove(tx: Transaction, agent_id: str, follow_id: str) -> None:
    tx.emit([FollowRemoved(follows.get(tx.db, agent_id, follow_id).id, agent_id)])


def pause_all(tx: Transaction) -> None:
    tx.emit([FollowPaused(follow.id, follow.agent_id) for follow in follows.active(tx.db)])


def usual_folders() -> list[SessionFolder]:
    """Those that exist on this machine."""
    places = (
        (program, os.path.realpath(os.path.expanduser(f"{os.environ.get(variable) or default}/{inside}")))
        for program, variable, default, inside in _PLACES
    )
    return [SessionFolder(program, path) for program, path in places if os.path.isdir(path) and path.isprintable()]
