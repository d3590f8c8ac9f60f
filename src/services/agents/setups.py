"""The settings of an Agent that are free text, and so kept outside the log."""

import msgspec
from msgspec.structs import asdict, replace

from ...events.base import Value
from ...storage import texts
from ...storage.database import Db
from ...wire.agents import OWN_SECRETS, AgentChanges, McpServer, NewAgent, Stdin
from ...wire.base import given_fields
from ...wire.errors import InvalidRequest


class Setup(Value, frozen=True, omit_defaults=True):
    """Each is a field of `Agent` too."""

    instructions: str = ""
    command: tuple[str, ...] | None = None
    stdin: Stdin = "message"
    env: tuple[str, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()


def changed(setup: Setup, changes: NewAgent | AgentChanges) -> Setup:
    given, defaults = given_fields(changes), asdict(Setup())
    return replace(setup, **{field: given[field] or defaults[field] for field in defaults.keys() & given})


def get(db: Db, text_id: str | None) -> Setup:
    return msgspec.json.decode(texts.get(db, text_id) or b"{}", type=Setup)


def store(db: Db, old_id: str | None, setup: Setup) -> str | None:
    if setup == get(db, old_id):
        return old_id
    if named := {*setup.env, *(name for server in setup.mcp_servers for name in server.env)} & {*OWN_SECRETS}:
        raise InvalidRequest(f"{min(named)} is turnlog's own secret, and is never given to another program.")
    if len({server.name for server in setup.mcp_servers}) < len(setup.mcp_servers):
        raise InvalidRequest("Two MCP servers have the same name. Give each its own.")
    texts.erase(db, old_id)
    return None if setup == Setup() else texts.put(db, msgspec.json.encode(setup))
