"""turnlog keeps your AI Agents' conversations and the files that they deliver."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from .client.turn import CurrentTurn, current_turn
from .wire import errors
from .wire.agents import LimitChanges, McpServer
from .wire.conversations import Selection
from .wire.errors import TurnlogError
from .wire.policy import Edge
from .wire.runs import Attachment, Exit
from .wire.triggers import ScopeChoice

if TYPE_CHECKING:
    from .client.agent import AgentClient
    from .client.home import Client, connect

__all__ = [
    "AgentClient",
    "Attachment",
    "Client",
    "CurrentTurn",
    "Edge",
    "Exit",
    "LimitChanges",
    "McpServer",
    "ScopeChoice",
    "Selection",
    "TurnlogError",
    "connect",
    "current_turn",
    "errors",
    "open",
]


@asynccontextmanager
async def open(path: str | PathLike[str]) -> AsyncIterator["Client"]:
    """Run the service for a home in this process, and give a client for it. The folder is made if need be."""
    from .app import serving  # the server is slow to import, and `connect` does not need it
    from .client.home import connect

    async with serving(Path(path).expanduser()) as daemon, connect(daemon.url, daemon.service.owner_token) as client:
        yield client


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The client comes on first use. The daemon has no need of it, and its libraries take 4 MiB."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .client import home

        return getattr(home, name)
