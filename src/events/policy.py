"""A Team's policy, and the one authorizer that every channel asks."""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import UNSET, UnsetType, structs

from ..wire.errors import CommunicationDenied, Forbidden, InvalidRequest, PolicyConflict
from .base import Event, Id, Value
from .names import Names

Posture = Literal["allow", "approval_required"]
Parties = tuple[str | None, str | None]  # who sends, and to whom
USER = None

_POSTURE_WORDS = {"allow": "allowed", "approval_required": "need approval", None: "denied"}


class EdgeState(Value, frozen=True):
    """Lets the source send to the target. Each is an Agent's id, or null for the user."""

    source_id: Id | None
    target_id: Id | None
    posture: Posture


class PolicyState(Value, frozen=True):
    team_id: str
    revision: int = 0
    edges: tuple[EdgeState, ...] = ()
    inspect_held: bool = False
    second_person: bool = False


class PolicyEvent(Event, frozen=True):
    team_id: Id
    revision: int

    @property
    def stream(self) -> str:
        return f"policy:{self.team_id}"

    def applied_to(self, policy: PolicyState) -> PolicyState:
        raise NotImplementedError


class PolicyChanged(PolicyEvent, frozen=True):
    """A Team's policy was replaced."""

    type = "policy.changed"
    edges: tuple[EdgeState, ...]
    inspect_held: bool
    second_person: bool | UnsetType = UNSET

    def applied_to(self, policy: PolicyState) -> PolicyState:
        return PolicyState(self.team_id, self.revision, self.edges, self.inspect_held, bool(self.second_person))

    def sentence(self, names: Names) -> str:
        old = before(self, names.earlier(PolicyEvent))
        rules = [rule_text(names, *parties, posture) for parties, posture in changes(old, self).items()]
        if self.inspect_held != old.inspect_held:
            rules.append("held files can be previewed" if self.inspect_held else "held files stay sealed")
        if bool(self.second_person) != old.second_person:
            rules.append(f"approving {'needs a' if self.second_person else 'needs no'} second person")
        return f"Set policy revision {self.revision} of Team {self.team_id}: {'; '.join(rules) or 'no change'}."


class PolicyJoined(PolicyEvent, frozen=True):
    """An Agent entered a Team's policy. `fromUser` and `toUser` are its postures with the user; null is a denial."""

    type = "policy.joined"
    agent_id: Id
    from_user: Posture | None
    to_user: Posture | None

    @property
    def edges(self) -> tuple[EdgeState, ...]:
        both_ways = ((USER, self.agent_id, self.from_user), (self.agent_id, USER, self.to_user))
        return tuple(EdgeState(source, target, posture) for source, target, posture in both_ways if posture)

    def applied_to(self, policy: PolicyState) -> PolicyState:
        return structs.replace(policy, revision=self.revision, edges=policy.edges + self.edges)

    def sentence(self, names: Names) -> str:
        messages = rule_text(names, USER, self.agent_id, self.from_user)
        files = rule_text(names, self.agent_id, USER, self.to_user)
        return f"Set policy revision {self.revision} of Team {self.team_id}: {messages}; {files}."


class PolicyLeft(PolicyEvent, frozen=True):
    """An Agent left a Team's policy, and every edge that named it was removed."""

    type = "policy.left"
    agent_id: Id

    def applied_to(self, policy: PolicyState) -> PolicyState:
        others = tuple(edge for edge in policy.edges if self.agent_id not in (edge.source_id, edge.target_id))
        return structs.replace(policy, revision=self.revision, edges=others)

    def sentence(self, names: Names) -> str:
        agent = names.agent(self.agent_id)
        return f"Set policy revision {self.revision} of Team {self.team_id}: no rules for {agent} any more."


def posture(policy: PolicyState, source: str | None, target: str | None) -> Posture | None:
    """The posture between two parties, or None for a denial. A policy names members only, so others are denied."""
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


def require_second_person(approver: str, starters: Collection[str]) -> None:
    if approver in starters:
        raise Forbidden(
            "This Team's policy needs a second person: the credential that started a run cannot approve what it "
            "asks for. Have somebody else approve it. You can still deny it."
        )


def replace(
    policy: PolicyState, expected_revision: int, edges: tuple[EdgeState, ...], inspect_held: bool, second_person: bool
) -> list[Event]:
    pairs = {(edge.source_id, edge.target_id) for edge in edges}
    if len(pairs) < len(edges) or any(source == target for source, target in pairs):
        raise InvalidRequest("Each edge must join two different parties, and may appear only once.")
    if expected_revision != policy.revision:
        raise PolicyConflict(
            f"The policy is now at revision {policy.revision}. Read it again, then repeat your change."
        )
    return [PolicyChanged(policy.team_id, policy.revision + 1, edges, inspect_held, second_person or UNSET)]


def join(policy: PolicyState, agent_id: str) -> list[Event]:
    return [PolicyJoined(policy.team_id, policy.revision + 1, agent_id, from_user="allow", to_user="allow")]


def move(old: PolicyState, new: PolicyState, agent_id: str) -> list[Event]:
    """An Agent takes its postures with the user along, so that a move lifts no hold and no denial."""
    from_user, to_user = posture(old, USER, agent_id), posture(old, agent_id, USER)
    return [*leave(old, agent_id), PolicyJoined(new.team_id, new.revision + 1, agent_id, from_user, to_user)]


def leave(policy: PolicyState, agent_id: str) -> list[Event]:
    return [PolicyLeft(policy.team_id, policy.revision + 1, agent_id)]


def before(event: PolicyEvent, earlier: Sequence[PolicyEvent]) -> PolicyState:
    """The policy that an event found. Its stream may begin with a deleted Team of the same id, which does not count."""
    policy = PolicyState(event.team_id)
    for step in earlier[len(earlier) - (event.revision - 1) :]:
        policy = step.applied_to(policy)
    return policy


def changes(old: PolicyState, event: PolicyEvent) -> dict[Parties, Posture | None]:
    """The postures that an event changed. None is a denial."""
    was, now = _postures(old), _postures(event.applied_to(old))
    return {parties: now.get(parties) for parties in was | now if was.get(parties) != now.get(parties)}


def rule_text(names: Names, source: str | None, target: str | None, posture: Posture | None) -> str:
    ends = (("files from" if target is USER else "messages from", source), ("to" if source else "messages to", target))
    named = [f"{lead} {names.agent(agent_id)}" for lead, agent_id in ends if agent_id]
    return " ".join([*named, _POSTURE_WORDS[posture]])


def _postures(policy: PolicyState) -> dict[Parties, Posture]:
    return {(edge.source_id, edge.target_id): edge.posture for edge in policy.edges}
