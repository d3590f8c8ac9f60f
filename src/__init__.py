"""turnlog keeps your AI Agents' conversations and the files that they deliver."""

TYPE_CHECKING = False  # even `typing` is slow to import
if TYPE_CHECKING:
    from .client.agent import AgentClient
    from .client.home import Client, connect
    from .client.turn import CurrentTurn, current_turn
    from .in_process import open
    from .wire import errors, frames
    from .wire.agents import LimitChanges, McpServer
    from .wire.conversations import Selection
    from .wire.errors import TurnlogError
    from .wire.policy import Edge
    from .wire.runs import Attachment, Exit
    from .wire.triggers import ScopeChoice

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


# Names come on first use: the command takes over Ctrl-C before any slow import, and the daemon needs no client.
_MODULES = {
    "AgentClient": "client.agent",
    "Attachment": "wire.runs",
    "Client": "client.home",
    "CurrentTurn": "client.turn",
    "Edge": "wire.policy",
    "Exit": "wire.runs",
    "LimitChanges": "wire.agents",
    "McpServer": "wire.agents",
    "ScopeChoice": "wire.triggers",
    "Selection": "wire.conversations",
    "TurnlogError": "wire.errors",
    "connect": "client.home",
    "current_turn": "client.turn",
    "errors": "wire",
    "frames": "wire",
    "open": "in_process",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULES]
