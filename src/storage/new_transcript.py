"""Writing a whole transcript at once, for a fork, an import or a rewrite."""

from typing import BinaryIO

from ..events.base import Span
from ..wire.errors import TooLarge
from ..wire.limits import KIB, TRANSCRIPT_BYTES, size_text
from .transcript import span_of

# A reader takes in one span at a time, so this bounds its memory.
SPAN_BYTES = 256 * KIB


class NewTranscript:
    def __init__(self, file: BinaryIO, header: bytes) -> None:
        self.spans: list[Span] = []
        self.summary_at: int | None = None
        self._file, self._start, self._lines = file, 0, bytearray(header)
        self.cut()

    def add(self, line: bytes, *, is_summary: bool = False) -> None:
        """A compaction on the current branch opens a span, so that a turn can find it."""
        if is_summary or len(self._lines) + len(line) > SPAN_BYTES:
            self.cut()
        if is_summary:
            self.summary_at = self._start
        self._lines += line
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
