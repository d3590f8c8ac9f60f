"""Agents and their settings."""

from uuid import uuid4

from msgspec import UNSET
from msgspec.structs import asdict, replace

from ...events import agent as rules
from ...events import policy
from ...events.agent import AgentCreated, AgentState, Profile, StoredLimits
from ...events.base import recast
from ...events.usage import as_nano_usd
from ...projections import agents, policies, runs, teams
from ...projections import jobs as job_view
from ...projections.bounds import UNBOUNDED, Bounds
from ...storage import log
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.agents import Agent, AgentChanges, AgentList, LimitChanges, Limits, NewAgent
from ...wire.base import Page, given_fields
from ...wire.errors import AgentBusy, AlreadyExists, NotFound
from ...wire.teams import NewTeam
from . import setups
from .setups import Setup
from .teams import create as create_team

FIRST_TEAM = "home"
FIRST_AGENT = "assistant"
DEFAULT_LIMITS = recast(Limits(), StoredLimits)


def furnish(tx: Transaction, model: str | None) -> None:
    """Give a new home its first Team and Agent, and that Agent the model that was asked for."""
    if log.head(tx.db)[0] == 0:
        create_team(tx, NewTeam(FIRST_TEAM, "Home"))
        create(tx, NewAgent(FIRST_AGENT, FIRST_TEAM, model))
    elif model is not None:
        if (agent_id := agents.find_id(tx.db, FIRST_AGENT)) is None:
            raise NotFound(f"There is no Agent {FIRST_AGENT!r}. Start without --model, then use `turnlog agent edit`.")
        update(tx, agent_id, AgentChanges(model=model))


def create(tx: Transaction, new: NewAgent) -> Agent:
    agent_id, model = str(uuid4()), rules.valid_model(new.model)
    name = _free_name(tx.db, agent_id, new.name)
    teams.get(tx.db, new.team_id)
    setup = setups.store(tx.db, None, new)
    tx.emit(
        [AgentCreated(agent_id, new.team_id, Profile(name, model, _changed_limits(DEFAULT_LIMITS, new.limits), setup))]
    )
    tx.emit(policy.join(policies.get(tx.db, new.team_id, agent_id), agent_id))
    tx.emit(rules.confine(agents.get(tx.db, agent_id), new.confined is not False))
    return get(tx.db, agent_id, with_keys=True)


def update(tx: Transaction, agent_id: str, changes: AgentChanges) -> Agent:
    agent = agents.get(tx.db, agent_id)
    rules.require_revision(agent, changes.expected_revision)
    old = agent.profile
    profile = Profile(
        old.name if changes.name is UNSET else _free_name(tx.db, agent_id, changes.name),
        old.model if changes.model is UNSET else rules.valid_model(changes.model),
        old.limits if changes.limits is UNSET else _changed_limits(old.limits, changes.limits),
        setups.store(tx.db, old.setup, changes),
    )
    if changes.team_id is not UNSET and changes.team_id != agent.team_id:
        if job_view.running(tx.db, agent_id):
            raise AgentBusy("An export is writing to this Team's workspace. Wait for it, or cancel it.")
        tx.emit(rules.move(agent, teams.get(tx.db, changes.team_id).id, runs.workload(tx.db, agent_id)))
        leaving, joining = (policies.get(tx.db, team_id, agent_id) for team_id in (agent.team_id, changes.team_id))
        tx.emit(policy.move(leaving, joining, agent_id))
    tx.emit(rules.update(agent, profile))
    if changes.confined is not UNSET:
        tx.emit(rules.confine(agent, changes.confined is not False))
    return get(tx.db, agent_id, with_keys=True)


def get(db: Db, agent_id: str, *, with_keys: bool = False) -> Agent:
    """Commands and addresses may hold keys, so they are hidden unless asked for. Ask only for the owner or a run."""
    return _as_agent(db, agents.get(db, agent_id), with_keys)


def ready_to_run(db: Db, agent_id: str) -> Agent:
    setups.require_whole(db, agents.get(db, agent_id).profile)
    return get(db, agent_id, with_keys=True)


def page(db: Db, team_id: str | None, page: Page, bounds: Bounds = UNBOUNDED, *, with_keys: bool = False) -> AgentList:
    found = [_as_agent(db, agent, with_keys) for agent in agents.page(db, team_id, page, bounds)]
    return AgentList(agents.count(db, team_id, bounds), page.limit, page.offset, found)


def _as_agent(db: Db, agent: AgentState, with_keys: bool) -> Agent:
    profile, setup = agent.profile, setups.find(db, agent.profile.setup)
    whole = setup or Setup()
    limits, fields = recast(profile.limits, Limits), asdict(whole if with_keys else whole.without_keys())
    return Agent(
        agent.id,
        profile.name,
        agent.team_id,
        profile.model,
        limits,
        agent.created_at,
        **fields,
        damaged=setup is None,
        confined=agent.confined,
        revision=agent.revision,
    )


def _free_name(db: Db, agent_id: str, name: str) -> str:
    name = rules.valid_name(name)
    if agents.find_id(db, name) not in (None, agent_id):
        raise AlreadyExists(f"There is already an Agent called {name!r}. Choose another name.")
    return name


def _changed_limits(limits: StoredLimits, changes: LimitChanges | None) -> StoredLimits:
    if changes is None:
        return DEFAULT_LIMITS
    given = given_fields(changes)
    if "daily_cost_usd" in given:
        given["daily_cost_nano_usd"] = as_nano_usd(given.pop("daily_cost_usd"))
    return replace(limits, **given)
