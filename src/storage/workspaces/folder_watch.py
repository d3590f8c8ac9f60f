"""When each file below a folder was written, by Linux's inotify. It cannot tell who wrote."""

import ctypes
import itertools
import os
import select
import struct
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

WATCHED_ENTRIES = 20_000
NOTED_WRITINGS = 100_000
POLL_MILLISECONDS = 50
READ_BYTES = 64 * 1024

_CLOSE_WRITE, _CLOSE_NOWRITE, _OPEN, _MOVED_FROM, _MOVED_TO, _CREATE = 0x8, 0x10, 0x20, 0x40, 0x80, 0x100
_OVERFLOW, _DONT_FOLLOW, _IS_FOLDER = 0x4000, 0x2000000, 0x40000000
_WANTED = _CLOSE_WRITE | _CLOSE_NOWRITE | _OPEN | _MOVED_FROM | _MOVED_TO | _CREATE | _DONT_FOLLOW
_EVENT = struct.Struct("iIII")


class Writing(NamedTuple):
    """A file was opened, written and closed, or moved into place, between these epoch nanoseconds."""

    earliest: int
    latest: int


class FolderWatch:
    """Of the time before it starts, it knows each file's last change, if that came after `since`."""

    def __init__(self, root: Path, since: int) -> None:
        self.is_stopped = False
        self._root, self._since, self._lock = root, since, threading.Lock()
        self._inotify: int | None = None
        self._complete_until = self._noted = 0
        self._folders: dict[int, Path] = {}
        self._writings = defaultdict[Path, list[Writing]](list)
        self._open = Counter[Path]()
        self._moving: dict[int, list[Writing]] = {}

    def start(self) -> None:
        with self._lock:
            if sys.platform != "linux" or self._inotify is not None or self.is_stopped:
                return
            if (inotify := ctypes.CDLL(None).inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) >= 0:
                self._inotify, self._complete_until = inotify, time.time_ns()
                threading.Thread(target=self._follow, args=(inotify,), daemon=True).start()
                for path, changed in self._enter(self._root):
                    self._writings[path].append(Writing(changed, changed))

    def stop(self) -> None:
        self.is_stopped = True

    def writings(self, path: Path, since: int, changed: int) -> list[Writing] | None:
        """Oldest first, from `since` until the file last `changed`. None if some may have been missed."""
        with self._lock:
            self._catch_up()
            if since < self._since or changed > self._complete_until or path.parent not in self._folders.values():
                return None
            unfinished = [Writing(changed, self._complete_until)] * self._open[path]
            return [one for one in self._writings.get(path, ()) if one.latest >= since] + unfinished

    def _follow(self, inotify: int) -> None:
        poll = select.poll()
        poll.register(inotify, select.POLLIN)
        while not self.is_stopped:
            poll.poll(POLL_MILLISECONDS)
            with self._lock:
                self._catch_up()
        with self._lock:
            self._catch_up()
            self._inotify = None
        os.close(inotify)

    def _catch_up(self) -> None:
        if self._inotify is None:
            return
        now, data, offset = time.time_ns(), b"", 0
        with suppress(BlockingIOError):
            while True:
                data += os.read(self._inotify, READ_BYTES)
        when = Writing(self._complete_until, time.time_ns())
        while offset < len(data):
            folder, mask, move, length = _EVENT.unpack_from(data, offset)
            offset += _EVENT.size + length
            if mask & _OVERFLOW or self._noted > NOTED_WRITINGS:
                self._inotify, self.is_stopped = None, True
                return
            if length and folder in self._folders:
                name = os.fsdecode(data[offset - length : offset].rstrip(b"\0"))
                self._note(self._folders[folder] / name, mask, move, when)
        self._complete_until = now

    def _note(self, path: Path, mask: int, move: int, when: Writing) -> None:
        if mask & _IS_FOLDER:
            if mask & (_CREATE | _MOVED_TO) and not path.name.startswith("."):
                for found, _ in self._enter(path):  # it was there before the watch, and may have been written twice
                    self._add(found, [Writing(when.earliest, time.time_ns())] * 2)
        elif mask & _OPEN:
            self._open[path] += 1
        elif mask & _MOVED_FROM:
            self._moving[move] = [when] * min(len(self._writings.pop(path, ())), 2)
        elif mask & _MOVED_TO:
            self._add(path, self._moving.pop(move, []) or [when])
        elif mask & (_CLOSE_WRITE | _CLOSE_NOWRITE):
            ends_first_writing = path not in self._open and path in self._writings  # open when the watch began
            if mask & _CLOSE_WRITE and not ends_first_writing:
                self._add(path, [when])
            self._open[path] = max(self._open[path] - 1, 0)

    def _add(self, path: Path, writings: list[Writing]) -> None:
        self._writings[path] += writings
        self._noted += len(writings)

    def _enter(self, top: Path) -> list[tuple[Path, int]]:
        """Watch folders, nearest first and no hidden ones. Give their files that have changed, each with its time."""
        folders, changed, room, libc = [top], [], WATCHED_ENTRIES, ctypes.CDLL(None)
        for folder in folders:
            with suppress(OSError):
                number = libc.inotify_add_watch(self._inotify, os.fsencode(folder), _WANTED)
                with os.scandir(folder) as found:
                    entries = list(itertools.islice(found, room))
                if number < 0 or (room := room - len(entries)) == 0:
                    break
                for entry in entries:
                    with suppress(FileNotFoundError):
                        if entry.is_dir(follow_symlinks=False):
                            folders += [] if entry.name.startswith(".") else [Path(entry)]
                        elif (moment := entry.stat(follow_symlinks=False).st_ctime_ns) >= self._since:
                            changed.append((Path(entry), moment))
                self._folders[number] = folder
        return changed
