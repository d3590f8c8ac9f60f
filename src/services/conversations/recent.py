"""The short histories that were read last, already encoded. It is for the event loop alone."""

from typing import Any, NamedTuple

import msgspec

from ...events.base import Event
from ...events.erasure import erase_conversations
from ...projections import conversations, selections
from ...storage.database import Db
from ...storage.home import Home
from ...wire.conversations import History
from ...wire.limits import MIB
from . import history

CACHE_BYTES = 4 * MIB


class _Read(NamedTuple):
    transcript: bytes
    messages: bytes

    @property
    def size(self) -> int:
        return len(self.transcript) + len(self.messages)


class RecentHistories:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._reads: dict[str, _Read] = {}  # by conversation, the newest last
        self._bytes = 0

    def show(self, db: Db, agent_id: str, conversation_id: str) -> History:
        """Good only for encoding. The file is read each time, and must have the very bytes that were checked."""
        conversation = conversations.get(db, agent_id, conversation_id)
        with history.opened(db, self._home, agent_id, conversation_id) as transcript:
            read, stored = self._take(conversation_id), transcript.so_far()
            if read is None or read.transcript != stored:
                found = list(history.newest_first(db, conversation_id, transcript))
                read = _Read(stored, msgspec.json.encode(found[::-1]))
        self._keep(conversation_id, read)
        messages: Any = msgspec.Raw(read.messages)
        return History(conversation, selections.get(db, agent_id), messages, has_more=False)

    def forget_erased(self, events: list[Event]) -> None:
        if erase_conversations(events):
            self._reads, self._bytes = {}, 0

    def _take(self, conversation_id: str) -> _Read | None:
        if read := self._reads.pop(conversation_id, None):
            self._bytes -= read.size
        return read

    def _keep(self, conversation_id: str, read: _Read) -> None:
        self._reads[conversation_id] = read
        self._bytes += read.size
        while self._bytes > CACHE_BYTES:
            self._take(next(iter(self._reads)))
