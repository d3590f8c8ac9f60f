"""Writes the reference pages from the code. Run it with `make docs`; a test fails when they are out of date."""

import inspect
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import msgspec
from cyclopts import App, Argument
from msgspec import inspect as types

from turnlog.api.server import describe
from turnlog.cli.table import ALIASES, app
from turnlog.events.catalog import EVENTS
from turnlog.runtime.models.providers.connection import OLLAMA_URL
from turnlog.runtime.programs.environment import HARMLESS
from turnlog.storage.settings import Settings
from turnlog.wire.errors import TurnlogError

FOLDER = Path(__file__).parent / "reference"
GENERATED = "Generated from the code by `make docs`."


def _table(heads: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def _page(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _code(values: Iterable[object], between: str = ", ") -> str:
    return between.join(f"`{value}`" for value in values)


# Commands


def leaves(parent: App = app, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], App]]:
    """Every command that can be run, with its words."""
    for name in parent:
        if not name.startswith("-") and name not in ALIASES.values():
            if parent[name].default_command:
                yield (*path, name), parent[name]
            yield from leaves(parent[name], (*path, name))


def _spelling(argument: Argument) -> str:
    if not argument.name.startswith("-"):
        return argument.name.upper() + ("..." if argument.is_var_positional() else "")
    return ", ".join(argument.names) + ("" if argument.is_flag() else " VALUE")


def _meaning(argument: Argument) -> str:
    text, default = argument.parameter.help or "", argument.field_info.default
    if choices := argument.get_choices():
        text += f" One of {_code(choices)}."
    if default not in (None, False, inspect.Parameter.empty):
        text += f" Default: `{default}`."
    return " ".join(text.split())


def _command(path: tuple[str, ...], command: App) -> list[str]:
    every = command.assemble_argument_collection(default_parameter=app.default_parameter, parse_docstring=True)
    arguments = [argument for argument in every if argument.parse and argument.show]
    usage = ["turnlog", *path]
    for argument in arguments:
        if argument.name.startswith("-"):
            usage += [f"{argument.name} VALUE"] if argument.required else []
        else:
            needed = argument.required or argument.is_var_positional()
            usage.append(_spelling(argument) if needed else f"[{_spelling(argument)}]")
    rows = [(f"`{_spelling(argument)}`", _meaning(argument)) for argument in arguments]
    return [
        f"## {' '.join(path)}",
        f"`{' '.join(usage)}`",
        inspect.getdoc(command.default_command) or "",
        _table(["Argument", "Meaning"], rows) if rows else "",
    ]


def commands() -> str:
    aliases = " ".join(f"`{alias}` is the same as `{name}`." for name, alias in ALIASES.items())
    found = list(leaves())
    index = [
        (f"`{noun}`", ", ".join(f"[{path[-1]}](#{'-'.join(path)})" for path, _ in group))
        for noun, group in groupby(found, lambda leaf: leaf[0][0])
    ]
    return _page(
        "# Commands",
        f"{GENERATED} Every command has `--help`, and `turnlog --version` prints the release.\n"
        f"{aliases} [Scripts and HTTP](../api.md) has the exit codes.",
        _table(["Command", "Forms"], index),
        *(block for path, command in found for block in _command(path, command)),
    )


# Routes

CALLERS = {
    "public": "anyone",
    "read": "any token",
    "write": "the owner, or a device that may write",
    "owner": "the owner",
}


def _shape(schema: dict) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if forms := schema.get("oneOf") or schema.get("anyOf"):
        return " or ".join(map(_shape, forms))
    if "const" in schema or "enum" in schema:
        values = schema.get("enum") or [schema["const"]]
        return " or ".join("null" if value is None else f"`{value}`" for value in values if value != "")
    if "items" in schema:
        return f"list of {_shape(schema['items'])}"
    kind = schema.get("format") or schema.get("type", "anything")
    return kind if isinstance(kind, str) else " or ".join(kind)


def _field(name: str, schema: dict, required: bool) -> tuple[str, str, str]:
    notes = [schema["description"].rstrip(".") + "."] if "description" in schema else []
    if (default := schema.get("x-default", schema.get("default"))) not in (None, [], ""):
        notes.append(f"Default: `{msgspec.json.encode(default).decode()}`.")
    return f"`{name}{'' if required else '?'}`", _shape(schema), " ".join(notes)


def _content(message: dict) -> str:
    forms = [
        _shape(form["schema"]) if media == "application/json" else f"`{media}`"
        for media, form in message.get("content", {}).items()
    ]
    return " or ".join(forms) or "no body"


def _route(method: str, path: str, route: dict) -> list[str]:
    facts = [f"- Who: {CALLERS[route['x-rights']]}"]
    for parameter in route.get("parameters", []):
        if parameter["in"] != "path":
            name, shape, notes = _field(parameter["name"], parameter["schema"], parameter["required"])
            facts.append(f"- {parameter['in'].title()} {name}: {shape}. {notes}".rstrip())
    if "requestBody" in route:
        facts.append(f"- Body: {_content(route['requestBody'])}")
    facts += [f"- {status}: {_content(reply)}" for status, reply in route["responses"].items() if status < "300"]
    return [f"### {method.upper()} {path}", route["description"], "\n".join(facts)]


def _object(name: str, schema: dict) -> list[str]:
    rows = [_field(key, field, key in schema.get("required", ())) for key, field in schema["properties"].items()]
    return [f"### {name}", _table(["Field", "Holds", "Notes"], rows)]


def routes() -> str:
    document = describe()
    paths, objects = document["paths"], document["components"]["schemas"]
    errors = sorted(TurnlogError.by_code.values(), key=lambda error: error.status)
    return _page(
        "# Routes",
        f"{GENERATED} It lists the [routes](#all-routes), the [error codes](#error-codes) and the\n"
        "[objects](#objects). A `?` marks what is optional. `{agent}` is an Agent's id or name.\n"
        "[Scripts and HTTP](../api.md) has the conventions, and `GET /api/openapi.json` every bound and pattern.",
        "## All routes",
        *(block for path in paths for method, route in paths[path].items() for block in _route(method, path, route)),
        "## Error codes",
        _table(
            ["Status", "Code", "In `turnlog.errors`", "Meaning"],
            [
                (
                    "" if error.status == 500 else str(error.status),
                    f"`{error.code}`",
                    f"`{error.__name__}`",
                    error.__doc__,
                )
                for error in errors
            ],
        ),
        "## Objects",
        *(block for name in sorted(objects) for block in _object(name, objects[name])),
    )


# Events


def _kind(kind: types.Type) -> str:
    match kind:
        case types.Metadata():
            return (kind.extra_json_schema or {}).get("title") or _kind(kind.type)
        case types.StructType():
            return "{" + ", ".join(f"{field.encode_name}: {_kind(field.type)}" for field in kind.fields) + "}"
        case types.UnionType():
            return " or ".join(map(_kind, kind.types))
        case types.CollectionType():
            return f"list of {_kind(kind.item_type)}"
        case types.LiteralType():
            return " or ".join(f"`{value}`" for value in kind.values)
    return {types.IntType: "integer", types.BoolType: "boolean", types.NoneType: "null"}.get(type(kind), "name")


def events() -> str:
    blocks = [
        "# Event types",
        f"{GENERATED} The fields are those of an event's `data`. A text id cites erasable\n"
        "text outside the log. Times are epoch milliseconds. An actor is `owner`, `system`, or a kind and an id,\n"
        "as in `device:ID` and `agent:ID`.",
    ]
    for topic, event in EVENTS.items():
        shape = types.type_info(event)
        stream = event(*["ID"] * len(shape.fields)).stream
        blocks += [f"## {event.type}", inspect.getdoc(event), f"Topic `{topic}`, in stream `{stream}`."]
        blocks.append(_table(["Field", "Holds"], [(f"`{f.encode_name}`", _kind(f.type)) for f in shape.fields]))
    return _page(*blocks)


# Settings. Those of the daemon come from `Settings`. The others are each read in one place, and a test finds them.

FINDING = [
    (
        "TURNLOG_HOME",
        "`~/.local/share/turnlog`",
        "The folder that holds all data. The default follows `XDG_DATA_HOME`, and on macOS it is "
        "`~/Library/Application Support/turnlog`.",
    ),
    ("TURNLOG_URL", "The home's daemon", "The daemon that commands and `turnlog.connect()` talk to."),
    ("TURNLOG_TOKEN", "The home's `owner.token`", "Their token. The default is never sent to another machine."),
]
PROVIDERS = [
    ("ANTHROPIC_API_KEY", "", "The key for `anthropic:` models."),
    ("ANTHROPIC_BASE_URL", "Anthropic's", "Their server."),
    ("OPENAI_API_KEY", "", "The key for `openai:` and `openai-chat:` models."),
    ("OPENAI_BASE_URL", "OpenAI's", "Their server."),
    ("OLLAMA_BASE_URL", f"`{OLLAMA_URL}`", "The server for `ollama:` models."),
]
OTHERS = [
    ("TZ", "The system's", "The time zone of the date that models are told, and of a day's usage."),
    ("HTTPS_PROXY", "", "An [outgoing proxy](../service.md#an-outgoing-proxy), as are `HTTP_PROXY` and `ALL_PROXY`."),
    ("CLAUDE_CONFIG_DIR", "`~/.claude`", "Where `follow add` looks for Claude Code's sessions."),
    ("CODEX_HOME", "`~/.codex`", "Where it looks for Codex's."),
    ("PI_CODING_AGENT_DIR", "`~/.pi/agent`", "Where it looks for Pi's."),
]
TURN = [
    ("TURNLOG_CONTEXT", "", "A JSON file with the `instructions` and the recent `messages`."),
    ("TURNLOG_RUN_FOLDER", "", "A folder of this run's own, to deliver from. It is removed when the run ends."),
    ("TURNLOG_WORKSPACE", "", "The Team's workspace."),
    ("TURNLOG_TURN_SOCKET", "", "The Unix socket that `turnlog deliver` uses. It is gone when the turn ends."),
]


def settings() -> str:
    def table(rows: Iterable[tuple[str, str, str]]) -> str:
        return _table(["Variable", "Default", "Meaning"], [(f"`{name}`", *rest) for name, *rest in rows])

    daemon = [
        (
            field.encode_name,
            "" if field.default is None else f"`{field.default}`",
            field.type.extra_json_schema["description"],
        )
        for field in types.type_info(Settings).fields
    ]
    return _page(
        "# Settings",
        f"{GENERATED} Settings are environment variables, and there is no configuration\n"
        "file. An empty `TURNLOG_` variable counts as unset. Restart the daemon after a change.",
        "## Finding the home and the daemon",
        table(FINDING),
        "## The daemon",
        "A value that is not valid stops the start, with the variable's name.",
        table(daemon),
        "## Model providers",
        "The daemon reads these. Other providers' SDKs read their own usual variables.",
        table(PROVIDERS),
        "## Other variables that the daemon reads",
        table(OTHERS),
        "It also reads the [credentials of a replica's store](../replica.md#turn-it-on), and the variables that\n"
        "you name for a PostgreSQL source, an MCP server or a command Agent.\n"
        f"The programs that it starts get those that you name for them, and {_code(HARMLESS)}.",
        "## Inside a command Agent's turn",
        "The daemon sets these for the program.",
        table(TURN),
    )


PAGES = {"commands.md": commands, "routes.md": routes, "events.md": events, "settings.md": settings}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (FOLDER / name).write_text(page())
