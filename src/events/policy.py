"""A Team's policy, and the one authorizer that every channel asks."""

from collections.abc import Iterable
from typing import Literal

from ..wire.errors import CommunicationDenied, InvalidRequest, PolicyConflict
from .base import Event, Id, Value

Posture = Literal["allow", "approval_required"]
USER = None


class EdgeState(Value, frozen=True):
    """Lets the source send to the target. Each is an Agent's id, or null for the user."""

    source_id: Id | None
    target_id: Id | None
    posture: Posture


class PolicyChanged(Event, frozen=True):
    """A Team's policy was replaced."""

    type = "policy.changed"
    team_id: Id
    revision: int
    edges: tuple[EdgeState, ...]
    inspect_held: bool

    @property
    def stream(self) -> str:
        return f"policy:{self.team_id}"


class PolicyState(Value, frozen=True):
    team_id: str
    revision: int = 0
    edges: tuple[EdgeState, ...] = ()
    inspect_held: bool = False


def posture(policy: PolicyState, source: str | None, target: str | None) -> Posture | None:
    """None is a denial. A policy names members only, so this checks membership too."""
    return next((edge.posture for edge in policy.edges if (edge.source_id, edge.target_id) == (source, target)), None)


def needs_approval(policy: PolicyState, source: str | None, target: str | None) -> bool:
    found = posture(policy, source, target)
    if found is None:
        what = "deliver files to the user" if target is USER else "send messages to that Agent"
        raise CommunicationDenied(
            f"The policy of Team {policy.team_id!r} does not let {'the user' if source is USER else 'this Agent'} "
            f"{what}. The owner can change that with `turnlog policy`."
        )
    return found == "approval_required"


def replace(
    policy: PolicyState, expected_revision: int, edges: tuple[EdgeState, ...], inspect_held: bool
) -> list[Event]:
    pairs = {(edge.source_id, edge.target_id) for edge in edges}
    if len(pairs) < len(edges) or any(source == target for source, target in pairs):
        raise InvalidRequest("Each edge must join two different parties, and may appear only once.")
    if expected_revision != policy.revision:
        raise PolicyConflict(
            f"The policy is now at revision {policy.revision}. Read it again, then repeat your change."
        )
    return _next(policy, edges, inspect_held)


def join(policy: PolicyState, agent_id: str) -> list[Event]:
    both_ways = (EdgeState(USER, agent_id, "allow"), EdgeState(agent_id, USER, "allow"))
    return _next(policy, (*policy.edges, *both_ways), policy.inspect_held)


def leave(policy: PolicyState, agent_id: str) -> list[Event]:
    others = (edge for edge in policy.edges if agent_id not in (edge.source_id, edge.target_id))
    return _next(policy, others, policy.inspect_held)


def _next(policy: PolicyState, edges: Iterable[EdgeState], inspect_held: bool) -> list[Event]:
    return [PolicyChanged(policy.team_id, policy.revision + 1, tuple(edges), inspect_held)]
