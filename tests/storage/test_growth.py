"""Cost is counted in bytes and in SQLite's instructions, which a busy machine does not change."""

import os
import sqlite3
from collections import Counter

import pytest

from tests.support.daemon import A, in_process

TURNS = 70  # more than one page of spans, which is the most that a turn fetches


@pytest.fixture
def work(monkeypatch):
    counted, connect, pread = Counter(), sqlite3.connect, os.pread

    def step():
        counted["steps"] += 1

    def counting_connect(*args, **kwargs):
        db = connect(*args, **kwargs)
        db.set_progress_handler(step, 1)
        return db

    def counting_pread(*args):
        data = pread(*args)
        counted["bytes"] += len(data)
        return data

    async def least_of(action):
        """The least of three, since a thread's first read also opens its connection."""
        tries = []
        for _ in range(3):
            counted.clear()
            await action()
            tries.append(counted.copy())
        return {name: min(each[name] for each in tries) for name in ("steps", "bytes")}

    monkeypatch.setattr(sqlite3, "connect", counting_connect)
    monkeypatch.setattr(os, "pread", counting_pread)
    return least_of


async def test_twice_the_turns_take_twice_the_bytes_and_no_more_work_each(work, home):
    async with in_process(home) as api:
        conversation, db = await api.new(), api.service.store.db

        async def turn():
            await api.run("hello", conversationId=conversation)

        async def grow():
            for _ in range(TURNS):
                await turn()
            (logged,) = db.execute("SELECT SUM(length(state)) FROM events").fetchone()
            return api.transcript_file(conversation).stat().st_size, logged, await work(turn)

        (file, log, early), (later_file, later_log, late) = await grow(), await grow()

    assert (later_file / file, later_log / log) == pytest.approx((2, 2), rel=0.08)
    assert early["steps"] > 0 < early["bytes"] < file / 4
    assert late == pytest.approx(early, rel=0.03)


async def test_listing_reads_no_transcript_and_does_not_grow_with_the_conversations(work, home):
    async with in_process(home) as api:

        async def grow():
            for _ in range(25):
                await api.run("hello")
            return await work(lambda: api.read(f"{A}/conversations"))

        early, late = await grow(), await grow()

    assert early["steps"] > 0 == early["bytes"]
    assert late == pytest.approx(early, rel=0.03)
