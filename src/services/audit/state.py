"""The views as they stood at a position, rebuilt in scratch space."""

from typing import NamedTuple

from msgspec.structs import asdict, replace

from ...events.agent import AgentDeleted
from ...projections import agents as agent_view
from ...projections import conversations, quota, results, selections, sources, tokens
from ...projections import notes as note_view
from ...projections import triggers as trigger_view
from ...storage import log
from ...storage.database import Db
from ...storage.home import Home
from ...wire.agents import Agent
from ...wire.approvals import Approval
from ...wire.base import EVERYTHING, Wire
from ...wire.conversations import Conversation, Selection
from ...wire.notes import Note
from ...wire.policy import Policy
from ...wire.results import Quota, Result
from ...wire.sources import Source
from ...wire.teams import Team
from ...wire.tokens import Token
from ...wire.triggers import Trigger
from ..agents import agents, notes, policies, teams
from ..approvals import approvals
from ..background import triggers
from ..maintenance.snapshot import replay, snapshot
from ..moments import Moment, require_reached
from ..progress import EVENTS_AT_ONCE, Progress, quietly, reporting
from .former_texts import FormerTexts
from .reading import Facts, read
from .sentences import Entry, entry


class ReplayedAgent(Agent, frozen=True, kw_only=True):
    """With `setup_erased`, its command, stdin, env, MCP servers and held tools are no longer known."""

    selection: Selection
    setup_erased: bool


class TeamPolicy(Policy, frozen=True, kw_only=True):
    team_id: str


class State(Wire, frozen=True):
    """Each list is whole, and as the API gave it. Conversations and notes come Agent by Agent."""

    position: int
    agents: list[ReplayedAgent]
    conversations: list[Conversation]
    results: list[Result]
    approvals: list[Approval]
    quota: Quota
    teams: list[Team]
    policies: list[TeamPolicy]
    notes: list[Note]
    sources: list[Source]
    schedules: list[Trigger]
    credentials: list[Token]


class Replayed(NamedTuple):
    """`names` are the Agents' by id, with the deleted ones that are still cited.

    `text_ids` has the id of each Agent's, note's and schedule's text, which tells two erased ones apart.
    """

    state: State
    last: Entry | None
    head: int
    names: dict[str, str]
    text_ids: dict[str, str | None]


def at(home: Home, until: Moment | None, progress: Progress = quietly, *, for_owner: bool = False) -> Replayed:
    with snapshot(home) as db:
        return replayed(db, home, position_at(db, until, progress), progress, for_owner=for_owner)


def replayed(db: Db, home: Home, position: int, progress: Progress, *, for_owner: bool) -> Replayed:
    """Only the owner is shown credentials, and the commands and addresses that may hold keys."""
    replay(db, progress, position)
    facts, former, text_ids = Facts(db), FormerTexts(db), _text_ids(db)
    members = agents.page(db, None, EVERYTHING, with_keys=for_owner).agents
    all_teams = teams.page(db, home, EVERYTHING).teams
    state = State(
        position,
        [_agent(facts, former, agent, text_ids[agent.id]) for agent in members],
        [
            replace(found, title=facts.name("conversation", found.id, position))
            for agent in members
            for found in conversations.page(db, agent.id, EVERYTHING)
        ],
        results.page(db, None, None, EVERYTHING).results,
        approvals.page(db, None, None, None, EVERYTHING).approvals,
        quota.get(db, home.settings.quota_bytes),
        all_teams,
        [TeamPolicy(**asdict(policies.get(db, team.id)), team_id=team.id) for team in all_teams],
        [
            replace(note, text=note.text or former.get(text_ids[note.id]))
            for agent in members
            for note in notes.page(db, agent.id, EVERYTHING).notes
        ],
        sources.of_agent(db, home, None),
        [
            replace(schedule, message=schedule.message or former.get(text_ids[schedule.id]))
            for schedule in triggers.page(db, None, EVERYTHING).triggers
        ],
        tokens.page(db, EVERYTHING).tokens if for_owner else [],
    )
    cited = {agent.id for agent in members} | {result.agent_id for result in state.results}
    cited |= {approval.agent_id for approval in state.approvals}
    cited |= {token.agent_id for token in state.credentials if token.agent_id}
    last = [entry(facts, read(record)) for record in log.records(db, position - 1, min(position, 1))]
    names = {agent_id: facts.name("agent", agent_id, position) for agent_id in cited}
    return Replayed(state, last[0] if last else None, log.head(db)[0], names, text_ids)


def position_at(db: Db, moment: Moment | None, progress: Progress) -> int:
    """A moment's position. A time ends before the first later event, so the home was so even if a clock jumped."""
    require_reached(db, moment)
    last = log.head(db)[0]
    if moment is None or moment.is_position:
        return moment.value if moment else last
    for after in reporting(range(0, last, EVENTS_AT_ONCE), progress, "Finding the time", -(-last // EVENTS_AT_ONCE)):
        # Whole pages, because an abandoned cursor would keep the replay from making its tables.
        for record in list(log.records(db, after, EVENTS_AT_ONCE)):
            if read(record).at > moment.value:
                return record.position - 1
    return last


def _text_ids(db: Db) -> dict[str, str | None]:
    found = {agent.id: agent.profile.setup for agent in agent_view.page(db, None, EVERYTHING)}
    found |= {note.id: note.text for agent_id in found for note in note_view.of_agent(db, agent_id)}
    return found | {row.plan.trigger_id: row.plan.message for row in trigger_view.page(db, None, EVERYTHING)[0]}


def _agent(facts: Facts, former: FormerTexts, agent: Agent, setup_id: str | None) -> ReplayedAgent:
    # A setup may have been erased since, and only the log tells that from damage.
    is_erased = agent.damaged and _is_replaced(facts, agent.id, setup_id)
    if is_erased:
        agent = replace(agent, damaged=False, instructions=former.get(setup_id))
    return ReplayedAgent(**asdict(agent), selection=selections.get(facts.db, agent.id), setup_erased=is_erased)


def _is_replaced(facts: Facts, agent_id: str, setup_id: str | None) -> bool:
    """Whether an Agent has had another setup since, or was deleted with this one."""
    events = facts.stream(f"agent:{agent_id}")
    newest = [event.data["profile"].get("setup") for event in events if "profile" in event.data][-1]
    return setup_id != newest or any(event.type == AgentDeleted.type for event in events)
