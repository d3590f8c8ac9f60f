"""An Agent: its name, Team and settings."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ..wire.agents import NO_MODEL
from ..wire.base import one_line
from ..wire.errors import AgentBusy, AgentConflict, InvalidRequest
from ..wire.limits import NAME_CHARACTERS
from ..wire.usage import dollars
from .base import Event, Id, Name, TextId, Value
from .names import Names
from .usage import as_usd


class StoredLimits(Value, frozen=True, omit_defaults=True):
    steps: int
    seconds: int
    context_runs: int
    context_messages: int
    context_bytes: int
    daily_cost_nano_usd: int | None = None
    concurrency: int = 1

    @property
    def daily_cost_usd(self) -> float | None:
        return as_usd(self.daily_cost_nano_usd)


class Profile(Value, frozen=True):
    """An Agent's settings. `setup` cites those that are free text, such as its instructions."""

    name: Name
    model: Name
    limits: StoredLimits
    setup: TextId | None

    def changes_since(self, old: "Profile") -> Iterator[str]:
        if self.name != old.name:
            yield f"name from {old.name} to {self.name}"
        if self.model != old.model:
            yield f"model from {old.model} to {self.model}"
        if (daily := self.limits.daily_cost_usd) != old.limits.daily_cost_usd:
            yield "no daily limit" if daily is None else f"a daily limit of {dollars(daily)}"
        if (at_once := self.limits.concurrency) != old.limits.concurrency:
            yield f"concurrency from {old.limits.concurrency} to {at_once}"
        if self.limits != replace(old.limits, daily_cost_nano_usd=self.limits.daily_cost_nano_usd, concurrency=at_once):
            yield "new limits"
        if self.setup != old.setup:
            yield "new instructions"


class AgentEvent(Event, frozen=True):
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"agent:{self.agent_id}"


class AgentCreated(AgentEvent, frozen=True):
    """An Agent joined a Team."""

    type = "agent.created"
    team_id: Id
    profile: Profile

    def sentence(self, names: Names) -> str:
        return f"Created Agent {names.agent(self.agent_id)} in Team {self.team_id}, with model {self.profile.model}."


class AgentUpdated(AgentEvent, frozen=True):
    """An Agent's settings were replaced."""

    type = "agent.updated"
    profile: Profile

    def sentence(self, names: Names) -> str:
        created, updates = names.earlier(AgentCreated), names.earlier(AgentUpdated)
        previous = updates[-1] if updates else created[0]
        changes = ", ".join(self.profile.changes_since(previous.profile))
        return f"Changed Agent {names.agent(self.agent_id)}: {changes}."


class ConfinementChanged(AgentEvent, frozen=True):
    """The owner let an Agent's programs out of their confinement, or confined them again."""

    type = "agent.confinement_changed"
    confined: bool

    def sentence(self, names: Names) -> str:
        if self.confined:
            return f"Confined the programs of Agent {names.agent(self.agent_id)} again."
        return f"Let the programs of Agent {names.agent(self.agent_id)} run unconfined, so they can read the home."


class AgentMoved(AgentEvent, frozen=True):
    """An Agent changed Teams. Its results stay where they were made."""

    type = "agent.moved"
    from_team_id: Id
    team_id: Id

    def sentence(self, names: Names) -> str:
        return f"Moved Agent {names.agent(self.agent_id)} from Team {self.from_team_id} to Team {self.team_id}."


class AgentDeleted(AgentEvent, frozen=True):
    """An Agent was deleted, with its conversations. Its results stay."""

    type = "agent.deleted"
    team_id: Id

    def sentence(self, names: Names) -> str:
        return f"Deleted Agent {names.agent(self.agent_id)} and its conversations."


class AgentState(Value, frozen=True):
    id: str
    team_id: str
    profile: Profile
    created_at: int
    confined: bool
    revision: int


class Workload(Value, frozen=True):
    """What an Agent has in hand. It is `leased` while a run or an errand is at work.

    `subject` words a refusal, since the counts may be those of some conversations only.
    """

    leased: bool
    waiting: int
    uncertain: int
    running: int
    concurrency: int
    subject: str
    behind_pauses: int  # of those waiting. They wait for a person, so they do not make the Agent busy


def valid_name(name: str) -> str:
    name = one_line(name, "Agent's name", NAME_CHARACTERS)
    # Routes take a name or an id in one path segment.
    if re.search(r"[/\\%]|^\.+$|^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", name):
        raise InvalidRequest("An Agent's name cannot hold / \\ or %, be only dots, or be a UUID. Choose another.")
    return name


def valid_model(model: str | None) -> str:
    if model is None or model.strip().lower() == NO_MODEL:
        return NO_MODEL
    provider, _, name = one_line(model, "model", 200).partition(":")
    if not re.fullmatch(r"[A-Za-z][\w/-]*", provider) or not name.strip():
        raise InvalidRequest("A model is `none` or PROVIDER:NAME, such as anthropic:claude-sonnet-5-5 or ollama:qwen3.")
    return f"{provider.lower()}:{name.strip()}"


def require_lease_free(workload: Workload) -> None:
    if workload.leased:
        raise AgentBusy(f"{workload.subject} is busy. Wait for its work to end, or cancel it.")


def require_idle(workload: Workload) -> None:
    require_lease_free(workload)
    if workload.uncertain:
        raise AgentBusy("A queued message was cut off by a crash. Check it, then run `turnlog queue reconcile`.")
    if workload.waiting > workload.behind_pauses:
        raise AgentBusy(f"{workload.subject} has messages waiting. Try again when it has answered them.")


def require_revision(agent: AgentState, expected: int | None) -> None:
    if expected not in (None, agent.revision):
        raise AgentConflict(
            f"{agent.profile.name} is now at revision {agent.revision}. Read it again, then repeat your change.",
            revision=agent.revision,
        )


def update(agent: AgentState, profile: Profile) -> list[Event]:
    return [] if profile == agent.profile else [AgentUpdated(agent.id, profile)]


def confine(agent: AgentState, confined: bool) -> list[Event]:
    return [] if confined == agent.confined else [ConfinementChanged(agent.id, confined)]


def move(agent: AgentState, team_id: str, workload: Workload) -> list[Event]:
    require_lease_free(workload)
    return [AgentMoved(agent.id, agent.team_id, team_id)]


def delete(agent: AgentState, workload: Workload) -> list[Event]:
    require_lease_free(workload)
    return [AgentDeleted(agent.id, agent.team_id)]
