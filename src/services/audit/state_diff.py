"""What differs between the replayed states of two moments."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from ...storage.home import Home
from ...wire.base import Wire
from ...wire.errors import InvalidRequest
from ..agents.setups import Setup
from ..maintenance.snapshot import snapshot
from ..moments import Moment
from ..progress import Progress, quietly
from .former_texts import ERASED
from .state import Replayed, TeamPolicy, position_at, replayed

# Each list of a state: what its things are called, and the field that names one.
_LISTS = {
    "teams": ("team", "name"),
    "agents": ("agent", "name"),
    "notes": ("note", "text"),
    "sources": ("source", "name"),
    "schedules": ("schedule", "message"),
    "credentials": ("credential", "label"),
    "conversations": ("conversation", "title"),
    "results": ("result", "name"),
    "approvals": ("approval", "payloadKind"),
}
_TEXT_FIELDS = {"agent": "instructions", "note": "text", "schedule": "message"}
_LOST_WITH_SETUP = {field.encode_name for field in msgspec.structs.fields(Setup)} - {"instructions"}
_NOT_COMPARED = {"setupErased", "occurrences"}


class FieldChange(Wire, frozen=True):
    field: str
    before: Any
    after: Any


class Change(Wire, frozen=True):
    """`fields` are those that differ. A thing that was added has all its own, and so has one that was removed."""

    kind: str
    id: str
    name: str
    agent: str | None
    change: Literal["added", "removed", "changed"]
    fields: list[FieldChange]


class Difference(Wire, frozen=True):
    from_position: int
    to_position: int
    changes: list[Change]


class _Thing(NamedTuple):
    name: str
    agent: str | None
    fields: dict[str, Any]
    text_id: str | None = None


def between(home: Home, start: Moment | None, end: Moment | None, progress: Progress = quietly) -> Difference:
    with snapshot(home) as db:
        first, last = (position_at(db, moment, progress) for moment in (start, end))
        if first > last:
            raise InvalidRequest(f"The start (position {first}) is after the end (position {last}). Swap them.")
        old, new = (replayed(db, home, position, progress, for_owner=True) for position in (first, last))
    names = _distinct(old.names | new.names)
    was, now = _things(old, names), _things(new, names)
    changes = (_change(*key, was.get(key), now.get(key)) for key in now | was)
    kinds = [*(kind for kind, _ in _LISTS.values()), "policy", "quota"]
    found = sorted((change for change in changes if change.fields), key=lambda change: kinds.index(change.kind))
    return Difference(first, last, found)


def _distinct(names: dict[str, str]) -> dict[str, str]:
    """A deleted Agent's name can be given again, and the rules of the two must not be taken for one."""
    holders = {name: agent_id for agent_id, name in names.items()}
    return {one: name if holders[name] == one else f"{name} ({one})" for one, name in names.items()}


def _things(then: Replayed, names: dict[str, str]) -> dict[tuple[str, str], _Thing]:
    state = msgspec.to_builtins(then.state)
    things = {("quota", "quota"): _Thing("Stored files", None, state["quota"])}
    for listed, (kind, naming) in _LISTS.items():
        for fields in state[listed]:
            identity = fields.pop("id")
            name = (fields.get("file") or fields.get("tool") or {}).get("name") or fields[naming]
            things[kind, identity] = _Thing(name, names.get(fields.get("agentId")), fields, then.text_ids.get(identity))
    for policy in then.state.policies:
        things["policy", policy.team_id] = _Thing(f"Team {policy.team_id}", None, _rules(policy, names))
    return things


def _rules(policy: TeamPolicy, names: dict[str, str]) -> dict[str, Any]:
    def party(agent_id: str | None) -> str:
        return f"Agent {names[agent_id]}" if agent_id else "user"

    rules = {f"{party(edge.source_id)} → {party(edge.target_id)}": edge.posture for edge in policy.edges}
    return {
        "revision": policy.revision,
        "inspectHeld": policy.inspect_held,
        "secondPerson": policy.second_person,
    } | rules


def _change(kind: str, identity: str, old: _Thing | None, new: _Thing | None) -> Change:
    thing = new or old
    assert thing
    fields = list(_fields(kind, old, new))
    return Change(
        kind, identity, thing.name, thing.agent, "changed" if old and new else "added" if new else "removed", fields
    )


def _fields(kind: str, old: _Thing | None, new: _Thing | None) -> Iterator[FieldChange]:
    was, now = old.fields if old else {}, new.fields if new else {}
    unknown = _LOST_WITH_SETUP if was.get("setupErased") or now.get("setupErased") else set()
    rewritten = _TEXT_FIELDS.get(kind) if old and new and old.text_id != new.text_id else None
    for field in was | now:
        before, after = was.get(field), now.get(field)
        if field not in _NOT_COMPARED | unknown and (before != after or (field == rewritten and after == ERASED)):
            yield FieldChange(field, before, after)
    if unknown and rewritten:  # which of its parts changed can no longer be told
        yield FieldChange("setup", *(ERASED if side.get("setupErased") else _setup(side) for side in (was, now)))


def _setup(agent: dict[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in agent.items() if field in _LOST_WITH_SETUP}
