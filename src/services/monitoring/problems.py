"""What has gone wrong and is not mended yet. These functions read files, so they run in a thread."""

from collections import deque
from contextlib import suppress

from ...formats.phrases import short
from ...projections import agents, conversations, results
from ...storage import blobs
from ...storage.damage import Kind
from ...storage.database import Db
from ...storage.home import Home
from ...wire.base import EVERYTHING
from ...wire.errors import IntegrityFailed, NotFound, StorageUnavailable
from ...wire.system import Problem
from ..agents import setups, told
from ..background import triggers
from ..conversations import history


def of(db: Db, home: Home) -> tuple[Problem, ...]:
    return (*_schedules(db), *_damage(db, home))


def _schedules(db: Db) -> list[Problem]:
    found = []
    for plan, reason in triggers.failing(db):
        name = agents.get(db, plan.agent_id).profile.name
        found.append(
            Problem("schedule", plan.trigger_id, f"Schedule {short(plan.trigger_id)} of {name} failed. {reason}")
        )
    return found


def _damage(db: Db, home: Home) -> list[Problem]:
    for kind, id in home.damage.all():
        with suppress(StorageUnavailable):
            if not _is_still_damaged(db, home, kind, id):
                home.damage.forget(kind, id)
    for agent in agents.page(db, None, EVERYTHING):
        if problem := _damage_of_agent(db, agent.id):
            home.damage.meet("agent", agent.id, problem)
    return [
        Problem("damage", id, f"Damage in {kind} {short(id)}. {problem}")
        for (kind, id), problem in home.damage.all().items()
    ]


def _is_still_damaged(db: Db, home: Home, kind: Kind, id: str) -> bool:
    try:
        if kind == "agent":
            return _damage_of_agent(db, id) is not None
        if kind == "conversation":
            origin = conversations.provenance(db, id)
            return bool(origin and not origin.erased and not history.is_available(db, home, origin.agent_id, id))
        for result in results.stored(db):
            if result.id == id:
                deque(blobs.checked_chunks(db, result), maxlen=0)
    except IntegrityFailed:
        return True
    except NotFound:
        pass
    return False


def _damage_of_agent(db: Db, agent_id: str) -> str | None:
    try:
        setups.require_whole(db, agents.get(db, agent_id).profile)
        told.notes_of(db, agent_id)
    except IntegrityFailed as error:
        return str(error)
    return None
