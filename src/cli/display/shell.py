"""Commands to show to a person, spelt so that they work as typed."""

import shlex
import shutil
import sys
from functools import cache
from pathlib import Path

from .output import escape_controls


@cache
def program() -> str:
    """`turnlog` if that name finds this program, or else the path that started it, which works from any folder."""
    started, found = Path(sys.argv[0]), shutil.which("turnlog")
    if started.name == "__main__.py":
        return f"{quote(sys.executable)} -m turnlog"
    return "turnlog" if found and Path(found).resolve() == started.resolve() else quote(str(started.absolute()))


def command(*words: object) -> str:
    return " ".join([program(), *(quote(str(word)) for word in words)])


def quote(word: str) -> str:
    if escape_controls(word) == word:
        return shlex.quote(word)
    # The shell turns `escape_controls`'s escapes back into their characters.
    return "$'" + escape_controls(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"
