"""Which run wrote what in the workspaces, so that none delivers another's bytes in the place of its own file.

What turnlog writes is known exactly. Where several programs or MCP calls are at work, nothing tells which of them
wrote a file, so it is delivered only if it is known to have been written once: then it has replaced nobody's.
"""

import os
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from .folder_watch import FolderWatch

K = TypeVar("K")
V = TypeVar("V")

REMEMBERED_ENTRIES = 10_000  # of each kind: authors, versions of files, and shifts
CLOCK_TICK_NANOSECONDS = 10_000_000  # a file's times come from a clock that lags by up to this much

Version = tuple[int, int, int, int]


@dataclass
class Author:
    """A run, together with the follow-ups and continuations that carry on its work.

    `away_since` is when it last stopped, if what it had written by then is no longer remembered.
    """

    away_since: int | None
    files: dict[Path, Version] = field(default_factory=dict)
    first_shift_began: int | None = None


@dataclass
class Shift:
    """A time in which an author's program or MCP call could write anywhere below `root`."""

    author: Author
    root: Path
    began: int
    ended: int | None = None
    watch: FolderWatch | None = None  # once another author is at work beside it

    def overlaps(self, earliest: int, latest: int) -> bool:
        return self.began <= latest and (self.ended is None or earliest <= self.ended)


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

    def begin_shift(self, author: Author, root: Path) -> Shift:
        """If the shift has a watch, start that before the work."""
        shift = Shift(author, root, time.time_ns() - CLOCK_TICK_NANOSECONDS)
        author.first_shift_began = author.first_shift_began or shift.began
        with self._lock:
            self._shifts.append(shift)
            at_work = self._at_work(root)
            if any(one.author is not author for one in at_work):
                watch = _watch_for(at_work, root)
                for one in at_work:
                    one.watch = watch
        return shift

    def end_shift(self, shift: Shift) -> None:
        with self._lock:
            shift.ended = time.time_ns()
            if shift.watch and not self._at_work(shift.root):
                shift.watch.stop()

    def is_displaced(self, author: Author, path: Path, status: os.stat_result) -> bool:
        """Whether a file is, or may be, somebody else's in the place of one that the author wrote."""
        own, version, changed = author.files.get(path), version_of(status), status.st_ctime_ns
        with self._lock:
            writer, shifts = self._writers.get(version), list(self._shifts)
        if writer is author or (writer is None and own == version):
            return False
        shifts = [shift for shift in shifts if shift.began <= changed and path.is_relative_to(shift.root)]
        suspects = [writer] if writer else [shift.author for shift in shifts if shift.overlaps(changed, changed)]
        may_be_own, may_be_others = any(s is author for s in suspects), any(s is not author for s in suspects)
        if own is not None:
            return may_be_others or not may_be_own
        if not may_be_own and author.away_since is not None and changed > author.away_since:
            return True
        mine, theirs = [s for s in shifts if s.author is author], [s for s in shifts if s.author is not author]
        if not mine or writer:  # no watch need have seen a tool's write
            return bool(mine)
        seen = (shift.watch.writings(path, mine[0].began, changed) for shift in mine if shift.watch)
        writings = next((one for one in seen if one is not None), None)
        if writings is None:
            return may_be_others
        return any(may_be_others or any(s.overlaps(*writing) for s in theirs) for writing in writings[1:])

    def _at_work(self, root: Path) -> list[Shift]:
        return [shift for shift in self._shifts if shift.ended is None and shift.root == root]


def _watch_for(at_work: list[Shift], root: Path) -> FolderWatch:
    """One that follows a watch that lost count knows nothing of the time before the newest shift."""
    if watch := next((shift.watch for shift in at_work if shift.watch), None):
        return FolderWatch(root, at_work[-1].began) if watch.is_stopped else watch
    return FolderWatch(root, min(shift.author.first_shift_began or 0 for shift in at_work))


def version_of(status: os.stat_result) -> Version:
    """It leaves out the change time, which a rename moves."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _remember(known: dict[K, V], key: K, value: V) -> V:
    known.pop(key, None)
    known[key] = value
    if len(known) > REMEMBERED_ENTRIES:
        del known[next(iter(known))]
    return value
