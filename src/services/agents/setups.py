"""The settings of an Agent that are free text, and so kept outside the log."""

import re

import msgspec
from msgspec.structs import asdict, replace

from ...events.agent import Profile
from ...events.base import Value
from ...storage import texts
from ...storage.database import Db
from ...storage.settings import is_own_secret
from ...wire.agents import (
    HIDDEN_COMMAND,
    HIDDEN_URL,
    PLACEHOLDER,
    AgentChanges,
    McpServer,
    NewAgent,
    Stdin,
    answerer,
)
from ...wire.base import given_fields
from ...wire.errors import IntegrityFailed, InvalidRequest


class Setup(Value, frozen=True, omit_defaults=True):
    """These settings are fields of `Agent` too."""

    instructions: str = ""
    command: tuple[str, ...] | None = None
    stdin: Stdin = "message"
    env: tuple[str, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()
    hold_tools: tuple[str, ...] | None = None

    def without_keys(self) -> "Setup":
        servers = tuple(
            replace(server, command=server.command and HIDDEN_COMMAND, url=server.url and HIDDEN_URL)
            for server in self.mcp_servers
        )
        return replace(self, command=self.command and HIDDEN_COMMAND, mcp_servers=servers)

    def variables(self) -> set[str]:
        """The daemon's variables that it names, in an `env` or as `${NAME}`."""
        names, words = {*self.env}, list(self.command or ())
        for server in self.mcp_servers:
            names.update(server.env)
            words += server.command or [server.url or ""]
        return names | {name for word in words for name in PLACEHOLDER.findall(word) if name}


def find(db: Db, text_id: str | None) -> Setup | None:
    """The setup, or None if its text is damaged."""
    body = texts.get(db, text_id) if text_id else b"{}"
    return None if body is None else msgspec.json.decode(body, type=Setup)


def require_whole(db: Db, profile: Profile) -> Setup:
    if (setup := find(db, profile.setup)) is None:
        raise IntegrityFailed(
            f"The stored instructions, command and MCP servers of {profile.name} are damaged, so it does not run. "
            "Restore a backup, or set all of them again with `turnlog agent edit`."
        )
    return setup


def answerer_of(db: Db, profile: Profile) -> str:
    setup = find(db, profile.setup)
    return answerer(profile.model, setup.command if setup else None)


def store(db: Db, old_id: str | None, changes: NewAgent | AgentChanges) -> str | None:
    """Apply the changes, and return the id of the setup's text. A damaged one stays until it is set again."""
    old, given, defaults = find(db, old_id), given_fields(changes), asdict(Setup())
    changed = {field: given[field] or defaults[field] for field in defaults.keys() & given}
    if (patterns := given.get("hold_tools")) is not None:  # an empty list is not the default
        changed["hold_tools"] = tuple(map(_tool_pattern, patterns))
    if not changed or (setup := replace(old or Setup(), **changed)) == old:
        return old_id
    if named := set(filter(is_own_secret, setup.variables())):
        raise InvalidRequest(f"{min(named)} is turnlog's own secret, and is never given to another program.")
    if len({server.name for server in setup.mcp_servers}) < len(setup.mcp_servers):
        raise InvalidRequest("Two MCP servers have the same name. Give each its own.")
    return None if setup == Setup() else texts.put(db, msgspec.json.encode(setup))


def _tool_pattern(given: str) -> str:
    """A pattern that no name can match would hold nothing, in silence."""
    if not re.fullmatch(r"([\w*?-]|\[!?[\w-]+\])+", pattern := given.strip(), re.ASCII):
        raise InvalidRequest(
            f"{given!r} in holdTools can match no tool. The names that a model sees have letters, digits, _ and - "
            "only, and no server in front. Give each pattern by itself, such as refund or delete_*."
        )
    return pattern
