"""Which run wrote what in the workspaces, so that none delivers another's bytes in the place of its own file.

What turnlog writes is known exactly. What a program or an MCP server writes is known only by when the file changed.
"""

import hashlib
import os
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

K = TypeVar("K")
V = TypeVar("V")

REMEMBERED_ENTRIES = 10_000  # of each kind: authors, versions of files, and shifts
HEAD_BYTES = 64 * 1024
CLOCK_TICK_NANOSECONDS = 10_000_000  # a file's times come from a clock that lags by up to this much

Version = tuple[int, int, int, int]


class Head(NamedTuple):
    """The start of a file that a program may still be adding to."""

    byte_length: int
    sha256: bytes

    @classmethod
    def of(cls, data: bytes) -> "Head":
        return cls(len(data), hashlib.sha256(data).digest())

    def begins(self, data: bytes) -> bool:
        return self == Head.of(data[: self.byte_length])


@dataclass
class Author:
    """A run, together with the follow-ups and continuations that carry on its work.

    `away_since` is when it last stopped, if what it had written by then is no longer remembered.
    """

    away_since: int | None
    files: dict[Path, Version | Head] = field(default_factory=dict)


@dataclass
class Shift:
    """A time in which an author's program or MCP call could write anywhere below `root`."""

    author: Author
    root: Path
    began: int
    ended: int | None = None

    def includes(self, moment: int) -> bool:
        return self.began <= moment and (self.ended is None or moment <= self.ended)


class Authorship:
    """Times are epoch nanoseconds. Any thread may call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._authors: dict[str, Author] = {}
        self._writers: dict[Version, Author] = {}
        self._shifts = deque[Shift](maxlen=REMEMBERED_ENTRIES)

    def author(self, first_run_id: str, away_since: int | None) -> Author:
        with self._lock:
            return _remember(self._authors, first_run_id, self._authors.get(first_run_id) or Author(away_since))

    def drafted(self, author: Author, status: os.stat_result) -> None:
        """Note a file before it takes its place, so that nobody can find it there with no known writer."""
        with self._lock:
            _remember(self._writers, version_of(status), author)

    def begin_shift(self, author: Author, root: Path) -> tuple[Shift, list[Shift]]:
        """The new shift, and the other authors' that are under way in the same workspace."""
        shift = Shift(author, root, time.time_ns() - CLOCK_TICK_NANOSECONDS)
        with self._lock:
            beside = [s for s in self._shifts if s.ended is None and s.author is not author and s.root == root]
            self._shifts.append(shift)
        return shift, beside

    def is_displaced(self, author: Author, path: Path, status: os.stat_result, data: bytes) -> bool:
        """Whether a file is, or may be, somebody else's in the place of one that the author wrote."""
        own, version, changed = author.files.get(path), version_of(status), status.st_ctime_ns
        with self._lock:
            writer, shifts = self._writers.get(version), list(self._shifts)
        if writer is author or (writer is None and own == version):
            return False
        shifts = [shift for shift in shifts if shift.began <= changed and path.is_relative_to(shift.root)]
        suspects = [writer] if writer else [shift.author for shift in shifts if shift.includes(changed)]
        may_be_own, may_be_others = any(s is author for s in suspects), any(s is not author for s in suspects)
        if isinstance(own, Head) and may_be_own and own.begins(data):
            return False
        if own is not None:
            return may_be_others or not may_be_own
        if may_be_own:
            return False
        if author.away_since is not None and changed > author.away_since:
            return True
        return may_be_others and any(shift.author is author for shift in shifts)


def version_of(status: os.stat_result) -> Version:
    """It leaves out the change time, which a rename moves."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _remember(known: dict[K, V], key: K, value: V) -> V:
    known.pop(key, None)
    known[key] = value
    if len(known) > REMEMBERED_ENTRIES:
        del known[next(iter(known))]
    return value
