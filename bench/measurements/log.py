"""a home with 1,000,000 events: one for each conversation's creation and selection, and three for each turn"""

import asyncio
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from uuid import uuid4

import turnlog
from turnlog.events.base import Event, Span
from turnlog.events.conversation import ConversationCreated, Creation
from turnlog.events.run import RunAccepted, RunSettled, RunStarted, StoredUsage
from turnlog.events.selection import SelectionChanged
from turnlog.services.maintenance import verify
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.services.maintenance.snapshot import snapshot
from turnlog.storage.home import Home
from turnlog.storage.log import EventLog, Payload

from .. import BenchError, Figure, milliseconds
from ..server import scratch_folder

EVENTS = 1_000_000
TURNS_EACH = 10


def measure() -> Iterator[Figure]:
    with scratch_folder() as folder:
        home = Home(folder)
        fill(home, asyncio.run(_start(home)), EVENTS)
        with snapshot(home) as db:
            yield Figure("Check the chain", 1000 * EVENTS / milliseconds(lambda: _whole(db)), "events/s")
        yield Figure("Rebuild, with that check", 1000 * EVENTS / milliseconds(lambda: rebuild(home)), "events/s")
        yield Figure("Start and stop, after imports", milliseconds(lambda: asyncio.run(_start(home))), "ms")


def _whole(db: sqlite3.Connection) -> None:
    if damage := verify.chain_damage(db):
        raise BenchError(str(damage[0]))


async def _start(home: Home) -> str:
    async with turnlog.open(home.root) as client:
        return (await client.agent("assistant").get()).id


def fill(home: Home, agent: str, events: int) -> None:
    """Straight into the log, with no transcripts: a million real turns would take an hour."""
    with closing(sqlite3.connect(home.database, isolation_level=None)) as db:
        db.executescript("PRAGMA cache_size = -400000; BEGIN")
        log = EventLog(db)
        for event in _history(agent):
            if log.append(Payload(time.time_ns() // 1_000_000, "owner", event)) == events:
                break
        db.commit()


def _history(agent: str) -> Iterator[Event]:
    def span(number: int) -> Span:
        return Span(number * 700, (number + 1) * 700, os.urandom(32).hex())

    for revision in range(1, EVENTS):
        conversation = str(uuid4())
        yield ConversationCreated(conversation, agent, None, revision, (span(0),), Creation(None, 0, False))
        yield SelectionChanged(agent, conversation, revision)
        for turn in range(TURNS_EACH):
            ids = (str(uuid4()), agent, conversation)
            yield RunAccepted(*ids, "chat", None, None, None, None, None, False)
            yield RunStarted(*ids, turn, "none")
            yield RunSettled(*ids, "completed", None, 1, StoredUsage(900, 40), span(turn + 1))
