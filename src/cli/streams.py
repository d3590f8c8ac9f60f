"""File arguments, for which `-` means stdin or stdout."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from cyclopts import Parameter, Token

from .exits import UsageError
from .stdin import is_terminal

# Compare with `is`: the file ./- is an equal path.
STREAM = Path("-")


def _paths(kind: object, tokens: Sequence[Token]) -> Path | list[Path]:
    if "--" not in sys.argv and any(token.value.startswith("-") and token.value != "-" for token in tokens):
        raise ValueError("There is no such option. If you mean a file, put ./ before its name.")
    paths = [STREAM if token.value == "-" else Path(token.value) for token in tokens]
    return paths[0] if kind in (Path, Path | None) else paths


FILE_OR_STREAM = Parameter(converter=_paths, allow_leading_hyphen=True)


def name_of(path: Path) -> str:
    return "stdin" if path is STREAM else str(path)


@contextmanager
def reading(path: Path) -> Iterator[BufferedReader]:
    if path is not STREAM:
        with path.open("rb") as file:
            yield file
    elif sys.stdin is None or is_terminal():
        raise UsageError("- reads a file from stdin. Pipe one in, or give its path.")
    else:
        yield cast(BufferedReader, sys.stdin.buffer)


def stdout_for_file(json: bool) -> BinaryIO:
    if json:
        raise UsageError("- writes the file to stdout, so there is no room for --json. Give one of them.")
    if sys.stdout.isatty():
        raise UsageError("- writes the file to stdout, which is a terminal. Pipe or redirect it, or give a path.")
    return sys.stdout.buffer
