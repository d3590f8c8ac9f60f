"""Bringing a session file's conversations up to date."""

from pathlib import Path

from ...services.store import Store
from ...wire.conversations import Conversation


async def catch_up(store: Store, actor: str, agent_id: str, path: Path) -> Conversation | None:
    """Import what is new in a file on the daemon's machine. An unchanged file costs one `stat` and one query.

    None means that there is nothing to show: the file has no session yet, or its conversation was purged.
    It raises `OSError` if the file cannot be read, `InvalidRequest` if it is damaged or in no known format, and
    `AgentBusy` if its conversation stays taken. Calls may overlap, also for one file.
    """
    raise NotImplementedError
