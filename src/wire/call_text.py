"""A held call or message as a person reads it: whole, and with nothing in it that cannot be seen."""

import json
import re
from contextlib import suppress

import msgspec

from .approvals import HeldTool

# What Python calls printable, though it leaves no mark: joiners, fillers, a blank pattern and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_BEYOND_ASCII = re.compile("[^\n -~]")


def call_text(tool: HeldTool) -> str:
    """The name, then the arguments as indented JSON. Its escapes show what is invisible, so it means the same."""
    text = "(its arguments are erased or damaged)" if tool.arguments is None else tool.arguments
    with suppress(ValueError, RecursionError):
        text = msgspec.json.format(text)
    return visible(f"{tool.name} {text}")


def message_text(message: str) -> str:
    """Tabs and line ends stay what they are."""
    return "\t".join(map(visible, message.replace("\r\n", "\n").split("\t")))


def visible(text: str) -> str:
    """Text with an escape for each character that leaves no mark or reorders others."""
    return _BEYOND_ASCII.sub(_escaped, text)


def _escaped(found: re.Match[str]) -> str:
    character = found[0]
    if character.isprintable() and not _BLANK.match(character):
        return character
    return json.dumps(character)[1:-1] if ord(character) > 0xFFFF else f"\\u{ord(character):04x}"
