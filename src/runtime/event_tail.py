"""The end of the log, shared by all who follow it, so that many followers take little from the daemon's work."""

import asyncio
from bisect import bisect
from collections.abc import AsyncIterator
from typing import NamedTuple

from ..events.base import Event
from ..events.erasure import erase_conversations
from ..services.audit import events
from ..services.store import Store
from ..wire.events import LoggedEvent
from ..wire.limits import EVENT_PAGE_DEFAULT
from ..wire.lines import json_line

KEPT_EVENTS = 1000
# Between one follower and the next. The more there are, the more each gets at once, and the work stays the same.
PAUSE_SECONDS = 0.002


class Encoded(NamedTuple):
    event: LoggedEvent
    frame: bytes  # as a server-sent event


class EventTail:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: list[Encoded] = []  # the newest that anybody has read
        self._is_current = False  # whether those reach the end of the log
        self._line = asyncio.Lock()
        store.listeners.append(self._committed)

    async def follow(self, position: int) -> AsyncIterator[list[Encoded]]:
        """The events after a position, in bunches. A bunch may be empty."""
        while True:
            woken = self._store.next_commit()
            bunch, is_all = self._after(position)
            position = bunch[-1].event.position if bunch else position
            yield bunch
            if is_all:
                await woken.wait()
                await self._line.acquire()
                asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._line.release)
            else:
                await asyncio.sleep(0)  # a long way to catch up must not keep the loop to itself

    def _after(self, position: int) -> tuple[list[Encoded], bool]:
        """The next events, and whether they reach the end of the log."""
        kept = self._kept
        if kept and kept[0].event.position - 1 <= position <= (last := kept[-1].event.position):
            if not self._is_current:
                fresh, self._is_current = self._read(last)
                kept += fresh
            self._kept = kept[-KEPT_EVENTS:]
            return kept[bisect(kept, position, key=lambda one: one.event.position) :], self._is_current
        bunch, is_all = self._read(position)
        if bunch and is_all:  # it has all that was kept, or else what was kept is old
            self._kept, self._is_current = bunch.copy(), True
        return bunch, is_all

    def _read(self, position: int) -> tuple[list[Encoded], bool]:
        found = events.page(self._store.db, position, EVENT_PAGE_DEFAULT).events
        bunch = [Encoded(event, b"id: %d\ndata: %b\n" % (event.position, json_line(event))) for event in found]
        return bunch, len(bunch) < EVENT_PAGE_DEFAULT

    def _committed(self, committed: list[Event]) -> None:
        self._is_current = False
        if erase_conversations(committed):
            self._kept = []  # they hold titles
