"""Reading a transcript file. Nothing is returned that does not match the hashes in the log."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from ...events.base import Span
from ...wire.errors import ConversationUnavailable, StorageUnavailable, TurnlogError
from ...wire.limits import TRANSCRIPT_BYTES, size_text
from ..disk import state_of
from ..known import Known
from . import pi

S = TypeVar("S", bound=Span)


# These say that something is wrong with the file. Any other error is the machine's, and may pass.
_FAULTS_OF_THE_FILE = {
    errno.ENOENT: "is missing",
    errno.ENOTDIR: "is missing",
    errno.ELOOP: "is a symbolic link",
    errno.EISDIR: "is not a regular file",
    errno.ENXIO: "is not a regular file",
    errno.EOPNOTSUPP: "is not a regular file",  # a socket, on macOS
    errno.EACCES: "cannot be opened (Permission denied)",
    errno.EPERM: "cannot be opened (Operation not permitted)",
}


def span_of(start: int, data: bytes) -> Span:
    return Span(start, start + len(data), hashlib.sha256(data).hexdigest())


def unavailable(cause: str) -> ConversationUnavailable:
    return ConversationUnavailable(
        f"This conversation's history is unavailable: its transcript {cause}. "
        "Start a new conversation, or put the file back from a backup.",
        cause=cause,
    )


def refusal_for(error: OSError) -> TurnlogError:
    """A passing fault, such as running out of file descriptors, is never taken for damage."""
    if cause := _FAULTS_OF_THE_FILE.get(error.errno or 0):
        return unavailable(cause)
    return StorageUnavailable(f"A transcript cannot be read just now ({error.strerror}). Try again.")


def open_regular(places: Iterable[Path], flags: int) -> int:
    """Open the first of these paths that exists."""
    for path in places:
        try:
            descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise refusal_for(error) from None
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return descriptor
        os.close(descriptor)
        raise unavailable("is not a regular file")
    raise unavailable("is missing")


class Transcript:
    """An open transcript, of which the log has recorded `committed` bytes."""

    def __init__(self, descriptor: int, committed: int, known: Known) -> None:
        self.descriptor = descriptor
        self.committed = committed
        self.known = known
        self._appended = known.appended  # taken before the size, so that it lies within it
        self._state = state_of(os.fstat(descriptor))
        self.file_size = self._state[1]
        # The committed bytes and those of a run in progress.
        self.size = max(committed, min(self.file_size, known.own_end))

    def check(self, spans: Iterable[Span]) -> None:
        """Raise unless the file is what the log says. `spans` is read only if the file may have changed."""
        self.check_end()
        if self.known.verified != self._state:
            for span in spans:
                self.read(span)
            if self._appended:
                self.read(self._appended)
            self.known.altered_at = None
            if not self.known.appending:
                self.known.verified = self._state

    def check_end(self) -> None:
        self.check_size()
        # A crash can leave part of a line behind. Whole lines that nobody accounts for are an alteration,
        # unless a run has put its own in the place of such remains since the file was opened.
        if b"\n" in self.beyond(self.size) and self.known.own_end <= self.size:
            raise unavailable("has lines that turnlog did not write")

    def check_size(self) -> None:
        if self.file_size > TRANSCRIPT_BYTES:
            raise unavailable(f"is over {size_text(TRANSCRIPT_BYTES)}")
        if self.file_size < self.committed:
            raise unavailable("was cut short")

    def read(self, span: Span) -> bytes:
        data = self._bytes_between(span.start, span.end)
        if hashlib.sha256(data).hexdigest() != span.sha256:
            self.known.verified, self.known.altered_at = None, span.start
            raise unavailable(f"was altered between bytes {span.start} and {span.end}")
        return data

    def so_far(self) -> bytes:
        """Unchecked: the committed bytes and those of a run in progress."""
        return self._bytes_between(0, self.size)

    def beyond(self, start: int) -> bytes:
        return self._bytes_between(start, self.file_size) if self.file_size > start else b""

    def entries(self, span: Span) -> list[pi.Entry]:
        return _decode(self.read(span), skip_header=span.start == 0)

    def links(self, span: Span) -> list[pi.Link]:
        """Only the place of each entry is decoded, which is much quicker. The span must not hold the header."""
        try:
            return pi.decode_links(self.read(span))
        except pi.UNREADABLE:
            raise unavailable("has a line that cannot be read") from None

    def uncommitted(self) -> list[pi.Entry]:
        """The entries that a run in progress has written so far."""
        return _decode(self.beyond(self.committed)[: self.size - self.committed], skip_header=False)

    def branch(self, newest_first: Iterable[S], leaf: str | None = None) -> Iterator[tuple[pi.Entry, S | None]]:
        """A branch from its last entry backwards, reading only as far as the caller goes. No leaf: the current."""
        wanted = leaf
        for entries, span in self._pieces(newest_first):
            for entry in reversed(entries):
                if wanted in (None, entry.id):
                    yield entry, span
                    if (wanted := entry.parent_id) is None:
                        return

    def _bytes_between(self, start: int, end: int) -> bytes:
        try:
            return os.pread(self.descriptor, end - start, start)
        except OSError as error:
            raise refusal_for(error) from None

    def _pieces(self, newest_first: Iterable[S]) -> Iterator[tuple[list[pi.Entry], S | None]]:
        yield self.uncommitted(), None
        for span in newest_first:
            yield self.entries(span), span


def _decode(data: bytes, *, skip_header: bool) -> list[pi.Entry]:
    try:
        return [pi.decode_entry(line) for line in data.split(b"\n")[skip_header:-1]]
    except pi.UNREADABLE:
        raise unavailable("has a line that cannot be read") from None
