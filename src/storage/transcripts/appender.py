"""Adding to a transcript. Only the run or the errand that holds its conversation does so."""

import hashlib
import os
from pathlib import Path

from ...events.base import Span
from ...host.syncing import sync_descriptor
from ...wire.errors import TooLarge
from ...wire.limits import TRANSCRIPT_BYTES, size_text
from ...wire.lines import json_line
from .. import disk
from ..disk import state_of
from . import pi
from .transcript import Transcript, refusal_for, span_of, unavailable


class Appender:
    def __init__(self, transcript: Transcript, path: Path, torn: Path) -> None:
        """Take over from a checked transcript that was opened for writing."""
        self._path = path
        self._known = transcript.known
        self._start = self._end = transcript.committed
        self._hash = hashlib.sha256()
        set_aside(transcript, transcript.committed, torn)
        self._descriptor = os.dup(transcript.descriptor)
        self._known.appending = True

    @property
    def span(self) -> Span | None:
        """The span of all that was appended, for the event that will cite it."""
        return Span(self._start, self._end, self._hash.hexdigest()) if self._end > self._start else None

    def append(self, entry: pi.Entry) -> None:
        self.append_lines(json_line(entry))

    def append_lines(self, lines: bytes) -> None:
        if self._end + len(lines) > TRANSCRIPT_BYTES:
            raise TooLarge(f"This conversation has reached {size_text(TRANSCRIPT_BYTES)}. Start a new conversation.")
        status = os.fstat(self._descriptor)
        if status.st_size != self._end or not self._is_in_place(status):
            raise unavailable("was changed during the run")
        untouched = self._known.verified == state_of(status)
        self._known.own_end = self._end + len(lines)
        try:
            written = 0
            while written < len(lines):
                written += os.pwrite(self._descriptor, lines[written:], self._end + written)
        except OSError:
            os.ftruncate(self._descriptor, self._end)
            self._known.own_end = self._end
            raise
        self._end += len(lines)
        self._hash.update(lines)
        self._known.appended = self.span
        if untouched:
            self._known.verified = state_of(os.fstat(self._descriptor))

    def cut(self) -> Span:
        """End the span, which must have a line, and begin another."""
        span = self.span
        assert span
        self._start, self._hash = self._end, hashlib.sha256()
        return span

    def sync(self) -> None:
        sync_descriptor(self._descriptor)

    def close(self) -> None:
        self._known.appending, self._known.appended = False, None
        os.close(self._descriptor)

    def _is_in_place(self, status: os.stat_result) -> bool:
        try:
            return os.path.samestat(status, self._path.lstat())
        except FileNotFoundError:
            return False
        except OSError as error:
            raise refusal_for(error) from None


def set_aside(transcript: Transcript, keep: int, torn: Path) -> None:
    """Move what lies past `keep` to another file, so that the next line cannot fuse with it."""
    if remains := transcript.beyond(keep):
        disk.make_folder(torn.parent)
        with open(torn, "ab", opener=disk.private) as file:
            file.write(remains + b"\n")
        disk.sync(torn)
        os.ftruncate(transcript.descriptor, keep)


def salvage(transcript: Transcript, leaf: str | None, torn: Path) -> tuple[Span | None, list[pi.Entry]]:
    """Keep the whole lines that a crashed run added after the entry `leaf`, and set the rest aside."""
    transcript.check_size()
    kept: list[bytes] = []
    entries: list[pi.Entry] = []
    for line in transcript.beyond(transcript.committed).split(b"\n")[:-1]:
        try:
            entry = pi.decode_entry(line)
        except pi.UNREADABLE:
            break
        if entry.parent_id != (entries[-1].id if entries else leaf):
            break
        kept.append(line + b"\n")
        entries.append(entry)
    span = span_of(transcript.committed, b"".join(kept))
    set_aside(transcript, span.end, torn)
    sync_descriptor(transcript.descriptor)
    return (span if kept else None), entries
