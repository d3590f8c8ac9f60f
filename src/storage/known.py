"""What this process remembers of each transcript, beyond what the log says."""

import threading
from dataclasses import dataclass

from ..events.base import Span
from .disk import FileState

REMEMBERED_TRANSCRIPTS = 4096


@dataclass(slots=True)
class Known:
    verified: FileState | None = None  # how the file stood when it was last known to be whole
    altered_at: int | None = None  # the start of a span that has since failed its hash
    own_end: int = 0  # how far this process has written, or is about to
    appending: bool = False
    appended: Span | None = None  # what the run in progress has written, which no event vouches for yet
    counted: tuple[tuple[str, int], int] | None = None  # an entry's id and span's start, and the messages up to it


class KnownTranscripts:
    """This lets a turn start without hashing the whole history again, unless another program touched the file."""

    def __init__(self) -> None:
        self._known: dict[str, Known] = {}
        self._lock = threading.Lock()

    def of(self, conversation_id: str) -> Known:
        with self._lock:
            known = self._known[conversation_id] = self._known.pop(conversation_id, Known())
            if len(self._known) > REMEMBERED_TRANSCRIPTS:
                del self._known[next(key for key, other in self._known.items() if not other.appending)]
            return known
