"""Keys in a command or an address: filling in `${NAME}`, and keeping them out of what others read."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote, unquote

from ...wire.agents import PLACEHOLDER
from ..failure import RunFailed
from ..text import SHORTEST_SECRET, without_secrets
from .environment import HARMLESS, require_shareable

LONGEST_WORD_CHARACTERS = 15


class Keys:
    """Those of one program or server. `named` are the variables of its `env`."""

    def __init__(self, named: Sequence[str]) -> None:
        self._named = named
        self._filled: dict[str, str] = {}  # each secret, and what is shown in its place
        self._written: dict[str, str] = {}

    def fill_command(self, command: Sequence[str], public: Mapping[str, str]) -> list[str]:
        """`public` are variables that are no secret, and that take the place of the daemon's."""
        for number, argument in enumerate(command):
            if number or not _is_plain(argument):
                self._written |= dict.fromkeys(_possible_keys(argument), f"[argument {number}]")
        return [PLACEHOLDER.sub(lambda found: self._value(found, public), word) for word in command]

    def fill_url(self, url: str) -> str:
        def value(found: re.Match[str]) -> str:
            text = self._value(found, {}).strip()
            return quote(text, safe="") if "?" in url[: found.start()] else text

        filled = PLACEHOLDER.sub(value, url)
        for form in (url, filled, unquote(filled)):
            self._written |= dict.fromkeys(_possible_keys(form), "[its url]")
        return filled

    def hide_in_output(self, text: str) -> str:
        return _replace(text, self._filled)

    def hide_in_error(self, text: str) -> str:
        """An error may also quote the command or the address, which only the owner may see."""
        in_variables = {os.environ.get(name, "").strip(): f"[{name}]" for name in self._named}
        return without_secrets(_replace(text, self._written | in_variables | self._filled))

    def undecided(self, text: str) -> int:
        """Where the end of a streamed text begins that may yet become a key."""
        longest = max(map(len, self._filled), default=0)
        whole = [found.span() for found in _any_of(self._filled).finditer(text)]
        for at in range(max(0, len(text) - longest), len(text)):
            inside = any(start < at < end for start, end in whole)
            if not inside and any(key.startswith(text[at:]) for key in self._filled):
                return at
        return len(text)

    def _value(self, found: re.Match[str], public: Mapping[str, str]) -> str:
        if (name := found["name"]) is None:
            return "${"
        if name in public:
            return public[name]
        require_shareable(name)
        if (value := os.environ.get(name)) is None:
            raise RunFailed(
                f"The Agent's settings use ${{{name}}}, but the daemon has no variable {name}. "
                f"Set it where the daemon starts, or write $${{{name}}} to pass the text on as it is."
            )
        if name not in HARMLESS and len(secret := value.strip()) >= SHORTEST_SECRET:
            self._filled |= dict.fromkeys((secret, quote(secret, safe="", errors="replace")), f"[{name}]")
        return value


def program_name(command: Sequence[str]) -> str:
    """What an error calls a program. A first word such as `KEY=value` is no name."""
    return command[0].rpartition("/")[2] if _is_plain(command[0]) else "the program"


def _is_plain(word: str) -> bool:
    return re.fullmatch(r"[\w./+-]+", word) is not None


def _possible_keys(text: str) -> Iterator[str]:
    """The text, each value in it, and each piece that is neither a flag nor an ordinary word."""
    text = PLACEHOLDER.sub(" ", text).strip()
    if not re.fullmatch(r"--[a-z-]+", text):
        yield text
    yield from re.findall(r"(?:=|Bearer )['\"]?([^\s'\"&;]+)", text)
    for piece in re.findall(r"(?<![\w$-])\w[\w.~+%-]*", text):
        if not (piece.isalpha() and piece[1:].islower()) or len(piece) > LONGEST_WORD_CHARACTERS:
            yield piece


def _any_of(keys: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted((key for key in keys if len(key) >= SHORTEST_SECRET), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")


def _replace(text: str, marks: Mapping[str, str]) -> str:
    return _any_of(marks).sub(lambda found: marks[found[0]], text) if marks else text
