"""The model `none`: slash commands that call the real tools, for using turnlog without a key."""

import re
from collections.abc import Callable

from ...storage import pi
from ...storage.pi import Block, PiMessage
from ...wire.agents import NO_MODEL
from ..tools.call_ids import unique_call_id
from .model import Prompt

# A command's tool, the pattern of its arguments, and how to use it.
_PATH = r"(?P<path>[^\r\n]+).*"
_COMMANDS = {
    "/ls": ("list_files", r"(?P<path>[^\r\n]+)?.*", "/ls"),
    "/read": ("read_file", _PATH, "/read PATH"),
    "/write": ("write_file", r"""(?P<path>"[^"\n]+"|\S+)(?:\r\n|\s)?(?P<content>.*)""", "/write PATH TEXT"),
    "/deliver": ("deliver_file", _PATH, "/deliver PATH"),
    "/query": ("query_source", r"(?P<sql>.+)", "/query SQL"),
}


class NoModel:
    def __init__(self, agent_name: str) -> None:
        self._advice = (
            f"No model is set, so your message was only recorded. Set one with `turnlog agent edit {agent_name} "
            f"--model PROVIDER:NAME`, or try {', '.join(usage for _, _, usage in _COMMANDS.values())}."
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
        name, pattern, usage = _COMMANDS[word.lower()]
        if not (found := re.fullmatch(pattern, "".join(rest), re.DOTALL)):
            return f"Use it like this: {usage}"
        arguments = {key: value for key, value in found.groupdict().items() if value is not None}
        if path := arguments.get("path", "").strip():
            arguments["path"] = path[1:-1] if len(path) > 2 and path[0] == path[-1] == '"' else path
        return Block("toolCall", id=unique_call_id(), name=name, arguments=arguments)
