"""Putting imported entries into a transcript's tree, and into spans."""

from collections.abc import Iterable, Iterator

import msgspec

from ...events.base import Span
from ...wire.lines import json_line
from ..transcripts import new_transcript
from ..transcripts.transcript import Transcript


class Link(msgspec.Struct, gc=False):
    """An entry and its line. One that `follows` the file's last entry goes after whatever the transcript has last."""

    id: str
    parent_id: str | None
    follows: bool
    is_summary: bool
    line: bytes


class Tree:
    """The entries in the first `size` bytes of a transcript."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.leaf: str | None = None
        self._summaries: dict[str | None, int | None] = {None: None}  # where each entry's newest summary starts

    @property
    def summary_at(self) -> int | None:
        return self._summaries[self.leaf]

    def catch_up(self, transcript: Transcript, spans: Iterable[Span]) -> None:
        for span in spans:
            if span.start >= self.size:
                for link in transcript.links(span) if span.start else ():
                    self._note(link.id, link.parent_id, span.start if link.type == "compaction" else None)
                self.size = span.end

    def add(self, links: Iterable[Link]) -> Iterator[bytes]:
        """The bytes of each new span. A summary opens one, so that a turn can find it."""
        span = bytearray()
        for link in links:
            if link.id in self._summaries:
                continue
            if span and (link.is_summary or len(span) + len(link.line) > new_transcript.SPAN_BYTES):
                yield bytes(span)
                span.clear()
            parent_id = self.leaf if link.follows or link.parent_id not in self._summaries else link.parent_id
            line = link.line if parent_id == link.parent_id else _moved(link.line, parent_id)
            self._note(link.id, parent_id, self.size if link.is_summary else None)
            span += line
            self.size += len(line)
        if span:
            yield bytes(span)

    def _note(self, entry_id: str, parent_id: str | None, summary_at: int | None) -> None:
        self._summaries[entry_id], self.leaf = summary_at or self._summaries.get(parent_id), entry_id


def _moved(line: bytes, parent_id: str | None) -> bytes:
    return json_line({**msgspec.json.decode(line, type=dict[str, msgspec.Raw]), "parentId": parent_id})
