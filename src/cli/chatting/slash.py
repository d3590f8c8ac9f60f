"""The commands of the chat's prompt, and how they are told from a message."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from ..exits import UsageError


class Command(NamedTuple):
    arguments: str
    summary: str


COMMANDS = {
    "/new": Command("[TITLE]", "Start a conversation"),
    "/list": Command("[PAGE]", "List the conversations"),
    "/resume": Command("ID|TITLE", "Go on with one of them"),
    "/attach": Command("FILE", "Send a file with the next message"),
    "/detach": Command("", "Drop the files that are not yet sent"),
    "/approve": Command("[ID]", "Allow the tool call, file or message that waits"),
    "/deny": Command("[ID] [REASON]", "Refuse it, and say why"),
    "/usage": Command("[SINCE]", "Show this Agent's tokens and cost, today or since 7d"),
    "/help": Command("", "List these commands"),
    "/quit": Command("", "Leave, as Ctrl-D does"),
}
NO_MODEL_COMMANDS = ("/ls", "/read", "/write", "/deliver", "/sql", "/chart", "/query")  # the model `none` answers these
LEAST_ID_CHARACTERS = 4  # fewer are more likely a word of a title or a reason

# A path such as /etc/hosts, or /* a comment */, begins a message.
_COMMAND = re.compile(r"(/[\w?-]*)(?:\s+(.*))?", re.DOTALL)


def split(line: str) -> tuple[str | None, str]:
    """A command and what follows it, or None and a message. `//word` is the message `/word`."""
    typed = line.strip()
    if found := _COMMAND.fullmatch(typed):
        name, rest = found[1].lower(), found[2] or ""
        name = "/quit" if name == "/exit" else name
        if rest and name in COMMANDS and not COMMANDS[name].arguments:
            raise UsageError(f"Nothing may follow {name}. To send this line as a message, begin it with /{name}.")
        return name, rest
    doubled = re.match(r"//\w", typed) and _COMMAND.fullmatch(typed[1:])
    return None, typed[1:] if doubled else line


def unknown(name: str) -> UsageError:
    if name in NO_MODEL_COMMANDS:
        hint = "It works only with the model none."
    else:
        close = get_close_matches(name, COMMANDS, n=1)
        hint = f"Did you mean {close[0]}?" if close else "/help lists them."
    return UsageError(f"There is no command {name}, so nothing was sent. {hint} A message can begin with /{name}.")
