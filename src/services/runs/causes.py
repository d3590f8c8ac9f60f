"""What led to a run, and who started it. The log is asked, because an earlier run may have been erased."""

from typing import Any

from ...events.catalog import topic_of
from ...events.job import JobStarted
from ...events.run import RunAccepted, RunSettled
from ...events.trigger import TriggerSet
from ...storage import log
from ...storage.database import Db
from ...storage.log import Payload
from ...wire.errors import Damaged


def first_run(db: Db, run_id: str) -> tuple[str, int | None]:
    """The run whose work this one carries on, through pauses and exports, and when that work last stopped.

    A run that carries on nothing is its own first, and has no such time.
    """
    accepted, stopped_at = _accepted(db, run_id), None
    if paused := accepted.data.continues:
        stopped_at = _first(db, f"run:{paused}", RunSettled).at
    elif accepted.data.origin == "job":
        stopped_at = accepted.at
    return _first_accepted(db, run_id).data.run_id, stopped_at


def starters(db: Db, run_id: str) -> set[str]:
    """The actors that started a run, or the one that woke it. For a schedule, all who have set it count."""
    accepted = _first_accepted(db, run_id)
    while accepted.data.origin == "inbox" and accepted.data.cause_id:
        accepted = _first_accepted(db, accepted.data.cause_id)
    if accepted.data.origin != "schedule":
        return {accepted.actor}
    return {accepted.actor, *(plan.actor for plan in _all(db, f"trigger:{accepted.data.cause_id}", TriggerSet))}


def _first_accepted(db: Db, run_id: str) -> Payload[RunAccepted]:
    while True:
        accepted = _accepted(db, run_id)
        if paused := accepted.data.continues:
            run_id = paused
        elif accepted.data.origin == "job":
            run_id = _first(db, f"job:{accepted.data.cause_id}", JobStarted).data.run_id
        else:
            return accepted


def _accepted(db: Db, run_id: str) -> Payload[RunAccepted]:
    return _first(db, f"run:{run_id}", RunAccepted)


def _first(db: Db, stream: str, kind: type[Any]) -> Payload[Any]:
    for payload in _all(db, stream, kind):
        return payload
    raise Damaged(f"The events of {stream} are missing. Run `turnlog verify`.")


def _all(db: Db, stream: str, kind: type[Any]) -> list[Payload[Any]]:
    return [log.DECODERS[found.topic](found.state) for found in log.records(db, stream=stream, topics=[topic_of(kind)])]
