"""Counting the files below a folder, in bounded time."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

TALLIED_ENTRIES = 20_000


class Tally(NamedTuple):
    files: int
    byte_length: int
    is_whole: bool


def tally(root: Path) -> Tally:
    """No link is followed. It is not whole if there was too much, or a part could not be read."""
    files, byte_length, folders, room, is_whole = 0, 0, [str(root)], TALLIED_ENTRIES, True
    while folders and room:
        try:
            for entry in islice(_entries(folders.pop()), room):
                room -= 1
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    files, byte_length = files + 1, byte_length + entry.stat(follow_symlinks=False).st_size
        except OSError:
            is_whole = False
    return Tally(files, byte_length, is_whole and room > 0)


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        yield from entries
