"""The model `none`: slash commands that call the real tools, for using turnlog without a key."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ...storage.transcripts import pi
from ...storage.transcripts.pi import Block, PiMessage
from ...wire.agents import NO_MODEL
from ..tools.call_ids import unique_call_id
from .model import Prompt

_PATH = r"(?P<path>[^\r\n]+).*"
_PLACE = r"(?P<path>[^\r\n]+?)(?: offset (?P<offset>[0-9]{1,15}) *)?(?:[\r\n].*)?"
_WORD = r'"[^"\n]+"|\S+'
_SAVED = r"\.(?i:xlsx?|csv|parquet)"
_SQL = rf"""(?P<sql>.+?)(?:\s>\s*(?P<saveAs>"[^"\n]+{_SAVED}"|[^\s'"]+{_SAVED})\s*)?"""
_TABLE_FILE = re.compile(r"(?:\bFROM|\bJOIN|\bPIVOT|\bDESCRIBE|\bSUMMARIZE)\s+'([^']+\.\w+(?:#[^']+)?)'", re.IGNORECASE)


def _with_offset(given: dict[str, str]) -> dict[str, Any]:
    return {key: int(text) if key == "offset" else text for key, text in given.items()}


def _with_files(given: dict[str, str]) -> dict[str, Any]:
    """Each `FROM 'PATH'` or `JOIN 'PATH#SHEET'` becomes a table of that name."""
    names = dict.fromkeys(_TABLE_FILE.findall(given["sql"]))
    return given | {"files": [{"name": name, **_table(name)} for name in names]}


def _bar_chart(given: dict[str, str]) -> dict[str, Any]:
    x, y = ({"field": re.sub(r"[.\[\]]", r"\\\g<0>", given[axis]), "title": given[axis]} for axis in "xy")
    encoding = {"x": x | {"type": "nominal", "sort": None}, "y": y | {"type": "quantitative", "aggregate": "sum"}}
    spec = {"mark": "bar", "width": 480, "encoding": encoding}
    return {"spec": json.dumps(spec), "data": _table(given["data"]), "path": given["path"]}


def _table(name: str) -> dict[str, str]:
    found = re.fullmatch(r"(?P<path>.+?\.\w+)#(?P<sheet>.+)", name)
    return found.groupdict() if found else {"path": name}


class Command(NamedTuple):
    tool: str
    pattern: str
    usage: str
    arguments: Callable[[dict[str, str]], dict[str, Any]] = dict


_COMMANDS = {
    "/ls": Command("list_files", r"(?P<path>[^\r\n]+)?.*", "/ls"),
    "/read": Command("read_file", _PLACE, "/read PATH [offset N]", _with_offset),
    "/write": Command("write_file", rf"(?P<path>{_WORD})(?:\r\n|\s)?(?P<content>.*)", "/write PATH TEXT"),
    "/deliver": Command("deliver_file", _PATH, "/deliver PATH"),
    "/sql": Command("query_files", _SQL, "/sql SELECT * FROM 'PATH' [> NEW.xlsx]", _with_files),
    "/chart": Command(
        "draw_chart",
        rf"(?P<data>{_WORD})\s+(?P<x>{_WORD})\s+(?P<y>{_WORD})\s+>\s*(?P<path>{_WORD})\s*",
        "/chart PATH X Y > NEW.png",
        _bar_chart,
    ),
    "/query": Command("query_source", _SQL, "/query SQL [> NEW.xlsx]"),
}


class NoModel:
    def __init__(self, agent_name: str) -> None:
        self._advice = (
            f"No model is set, so your message was only recorded. Set one with `turnlog agent edit {agent_name} "
            f"--model PROVIDER:NAME`, or try {', '.join(command.usage for command in _COMMANDS.values())}."
        )

    async def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> PiMessage:
        last = prompt.own[-1]
        said = last.text if last.role == "toolResult" else self._parse_command(prompt.input.message)
        if isinstance(said, Block):
            return pi.assistant([said], NO_MODEL, "toolUse")
        on_text(said)
        return pi.assistant([Block("text", said)], NO_MODEL, "stop")

    def _parse_command(self, message: str) -> Block | str:
        word, *rest = message.split(maxsplit=1) or [""]
        if word.lower() not in _COMMANDS:
            return self._advice
        command = _COMMANDS[word.lower()]
        if not (found := re.fullmatch(command.pattern, "".join(rest), re.DOTALL)):
            return f"Use it like this: {command.usage}"
        given = {
            key: text if key in ("content", "sql") else _unquoted(text)
            for key, text in found.groupdict().items()
            if text is not None
        }
        return Block("toolCall", id=unique_call_id(), name=command.tool, arguments=command.arguments(given))


def _unquoted(word: str) -> str:
    word = word.strip()
    return word[1:-1] if len(word) > 2 and word[0] == word[-1] == '"' else word
