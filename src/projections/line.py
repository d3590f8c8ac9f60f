"""Which runs may start: the oldest whose conversations are free, while their Agent has slots."""

from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from typing import NamedTuple

import msgspec

from ..events.run import QUEUED
from ..storage.database import Db
from . import leases, runs
from .runs import OPEN
from .view import scalar

_UNDER_WAY = "status IN ('running', 'paused')"


class Candidate(NamedTuple):
    run_id: str
    conversation_id: str
    origin: str
    cause_id: str | None
    continues: bool = False


def next_to_start(db: Db, agent_id: str) -> list[str]:
    """The ids of the waiting runs that may all start now."""
    if not _has_any(db, agent_id, "waiting"):
        return []
    return _starting(db, agent_id, ())


def starts_at_once(db: Db, agent_id: str, newcomer: Candidate) -> bool:
    """Whether it would be among the next to start, if it stood at the end of the line."""
    return newcomer.run_id in _starting(db, agent_id, [newcomer])


def _starting(db: Db, agent_id: str, newcomers: Iterable[Candidate]) -> list[str]:
    if (slots := _free_slots(db, agent_id)) <= 0:
        return []
    taken, schedules = _taken_conversations(db, agent_id), _running_schedules(db, agent_id)
    # An uncertain message stops the user's queue, and nothing else.
    stopped = QUEUED if _has_any(db, agent_id, "interrupted") else ()
    # Thousands may wait behind the conversations that are taken, so SQLite passes over those.
    query = f"""SELECT run_id, conversation_id, origin, cause_id, place_in_line < 0 {OPEN} AND status = 'waiting'
        AND conversation_id NOT IN (SELECT value FROM json_each(?)) ORDER BY place_in_line"""
    starting: list[str] = []
    with closing(db.execute(query, (agent_id, msgspec.json.encode(taken).decode()))) as rows:
        for run in chain(map(Candidate._make, rows), newcomers):
            # Nothing may come between a paused run and the one that continues it.
            kept_back = not run.continues and (run.origin in stopped or run.cause_id in schedules)
            if kept_back or run.conversation_id in taken:
                continue
            starting.append(run.run_id)
            if len(starting) == slots:
                break
            taken.add(run.conversation_id)
            if run.origin == "schedule":
                schedules.add(run.cause_id)
    return starting


def _free_slots(db: Db, agent_id: str) -> int:
    if None in (held := leases.taking_slots(db, agent_id)):
        return 0
    running: int = scalar(db, f"SELECT COUNT(*) {OPEN} AND status = 'running'", agent_id)
    return runs.concurrency(db, agent_id) - running - len(held)


def _taken_conversations(db: Db, agent_id: str) -> set[str | None]:
    """The conversations that are not free for another turn."""
    running = db.execute(f"SELECT conversation_id {OPEN} AND {_UNDER_WAY}", (agent_id,))
    return {conversation_id for (conversation_id,) in running} | leases.held(db, agent_id)


def _running_schedules(db: Db, agent_id: str) -> set[str | None]:
    """A schedule never overlaps itself, even if each occurrence has a conversation of its own."""
    query = f"SELECT cause_id {OPEN} AND {_UNDER_WAY} AND origin = 'schedule' AND cause_id IS NOT NULL"
    return {trigger_id for (trigger_id,) in db.execute(query, (agent_id,))}


def _has_any(db: Db, agent_id: str, status: str) -> bool:
    return bool(scalar(db, f"SELECT 1 {OPEN} AND status = ? LIMIT 1", agent_id, status))
