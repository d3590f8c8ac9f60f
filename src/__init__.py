"""turnlog keeps your AI Agents' conversations and the files that they deliver."""

from importlib import import_module
from typing import TYPE_CHECKING

from .client.turn import CurrentTurn, current_turn
from .wire import errors, frames
from .wire.agents import LimitChanges, McpServer
from .wire.conversations import Selection
from .wire.errors import TurnlogError
from .wire.policy import Edge
from .wire.runs import Attachment, Exit
from .wire.triggers import ScopeChoice

if TYPE_CHECKING:
    from .client.agent import AgentClient
    from .client.home import Client, connect
    from .in_process import open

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
    "frames",
    "open",
]


# These come on first use. The daemon has no need of them, and the client's libraries take 4 MiB.
_MODULES = {"AgentClient": ".client.agent", "Client": ".client.home", "connect": ".client.home", "open": ".in_process"}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)
