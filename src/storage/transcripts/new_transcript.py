"""Writing a whole transcript at once, for a fork, an import or a rewrite."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...events.base import Span
from ...host.syncing import sync_descriptor
from ...wire.errors import TooLarge
from ...wire.limits import KIB, TRANSCRIPT_BYTES, size_text
from .. import disk, file_steps
from ..home import Home
from ..transaction import Transaction
from .transcript import span_of

# A reader takes in one span at a time, so this bounds its memory.
SPAN_BYTES = 256 * KIB


class NewTranscript:
    def __init__(self, file: BinaryIO, header: bytes) -> None:
        self.spans: list[Span] = []
        self.summary_at: int | None = None
        self._file, self._start, self._lines = file, 0, bytearray(header)
        self.cut()

    def add(self, lines: bytes, *, is_summary: bool = False) -> None:
        """The lines stay in one span. A compaction on the current branch opens one, so that a turn can find it."""
        if is_summary or len(self._lines) + len(lines) > SPAN_BYTES:
            self.cut()
        if is_summary:
            self.summary_at = self._start
        self._lines += lines
        if self._start + len(self._lines) > TRANSCRIPT_BYTES:
            raise TooLarge(f"The transcript would be over the limit of {size_text(TRANSCRIPT_BYTES)}.")

    def cut(self) -> Span | None:
        """End the present span. Call it once more at the end."""
        if not self._lines:
            return None
        self._file.write(self._lines)
        self.spans.append(span_of(self._start, bytes(self._lines)))
        self._start, self._lines = self.spans[-1].end, bytearray()
        return self.spans[-1]


class StagedTranscript(NewTranscript):
    """A transcript that is written and finished in a thread, so that the writer has only to adopt it."""

    def __init__(self, path: Path, file: BinaryIO, header: bytes) -> None:
        super().__init__(file, header)
        self._path = path

    def finish(self) -> None:
        """Put the file on disk, and close it."""
        self.cut()
        self._file.flush()
        sync_descriptor(self._file.fileno())
        self._file.close()

    def hand_over(self, tx: Transaction, target: Path) -> None:
        """The finished file takes the place of `target` if the transaction commits."""
        # Under its new name it is the transaction's alone. A caller that is cancelled removes the old name, so it
        # either comes first and the command fails, or comes too late to do harm.
        tx.adopt(adopted := file_steps.staging_path(tx.home), target)
        self._path.rename(adopted)


@contextmanager
def staged_transcript(home: Home, header: bytes) -> Iterator[StagedTranscript]:
    """The file is removed however the block ends, unless a transaction has taken it over."""
    path = file_steps.staging_path(home)
    file = open(path, "xb", opener=disk.private)  # noqa: SIM115
    try:
        yield StagedTranscript(path, file, header)
    finally:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # a full disk refuses the last bytes of a file that nobody wants
            file.close()
