"""`turnlog mcp`."""

from importlib.util import find_spec

from ...runtime.extras import missing_extra_message
from ...wire.errors import TurnlogError
from ..display.output import note
from ..stdin import is_terminal


def mcp() -> None:
    """Let an MCP client search and read conversations and results, on stdin and stdout.

    It can change nothing. Set TURNLOG_TOKEN to a limited token to narrow what it sees.
    """
    if not find_spec("mcp"):
        raise TurnlogError(missing_extra_message("mcp"))
    from ...adapters.mcp import make_server

    if is_terminal():
        note("This is an MCP server, for an MCP client to start. Press Ctrl-D to end it.")
    make_server().run("stdio")
