"""Short ids: the first characters of a full one."""

from ..projections import approvals, conversations, jobs, results, runs, tokens, triggers
from ..projections.bounds import UNBOUNDED, Bounds
from ..storage.database import Db
from ..wire.errors import InvalidRequest, NotFound
from ..wire.system import IdKind

_LOOKUPS = {
    "conversation": conversations.ids_between,
    "run": runs.ids_between,
    "result": results.ids_between,
    "approval": approvals.ids_between,
    "token": tokens.ids_between,
    "trigger": triggers.ids_between,
    "job": jobs.ids_between,
}


def complete(db: Db, kind: IdKind, prefix: str, bounds: Bounds = UNBOUNDED) -> str:
    lookup, span = _LOOKUPS[kind], (prefix.lower(), f"{prefix.lower()}~")
    if bounds == UNBOUNDED:
        found = lookup(db, *span)
    elif kind == "token" or (bounds.user and kind not in ("conversation", "run", "result")):
        found = []
    else:
        found = [one for one in bounds.ids_between(db, f"{kind}s", *span) if lookup(db, one, one)]
    noun = "schedule" if kind == "trigger" else kind
    if not found:
        raise NotFound(f"No {noun} has an id that starts with {prefix!r}.")
    if len(found) > 1:
        raise InvalidRequest(f"More than one {noun} has an id that starts with {prefix!r}. Give more of it.")
    return found[0]
