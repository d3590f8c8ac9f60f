"""The views as they stood at a position, rebuilt in scratch space."""

from typing import NamedTuple

from msgspec.structs import asdict, replace

from ...events.agent import AgentDeleted
from ...projections import conversations, quota, results, selections
from ...storage import log
from ...storage.database import Db
from ...storage.home import Home
from ...wire.agents import Agent
from ...wire.approvals import Approval
from ...wire.base import EVERYTHING, Wire
from ...wire.conversations import Conversation, Selection
from ...wire.results import Quota, Result
from ..agents import agents
from ..approvals import approvals
from ..maintenance.snapshot import replay, snapshot
from ..moments import Moment, require_reached
from ..progress import EVENTS_AT_ONCE, Progress, counted, quietly
from .reading import Facts, read
from .sentences import Entry, entry


class AgentWithSelection(Agent, frozen=True, kw_only=True):
    selection: Selection


class State(Wire, frozen=True):
    """Each list is whole, and as the API gave it. Conversations come Agent by Agent."""

    position: int
    agents: list[AgentWithSelection]
    conversations: list[Conversation]
    results: list[Result]
    approvals: list[Approval]
    quota: Quota


class Replayed(NamedTuple):
    """`names` are the Agents' by id, with the deleted ones that results and approvals still cite."""

    state: State
    last: Entry | None
    head: int
    names: dict[str, str]


def at(home: Home, until: Moment | None, progress: Progress = quietly, *, with_keys: bool = False) -> Replayed:
    with snapshot(home) as db:
        head = log.head(db)[0]
        position = head if until is None else _position_at(db, until, progress)
        replay(db, progress, position)
        members = agents.page(db, None, EVERYTHING, with_keys=with_keys).agents
        facts = Facts(db)
        listed = [found for agent in members for found in conversations.page(db, agent.id, EVERYTHING)]
        # A title or a setup may have been erased since, and only the log tells that from damage.
        members = [replace(one, damaged=False) if _lost_its_setup(facts, one.id, position) else one for one in members]
        state = State(
            position,
            [AgentWithSelection(**asdict(agent), selection=selections.get(db, agent.id)) for agent in members],
            [replace(found, title=facts.name("conversation", found.id, position)) for found in listed],
            results.page(db, None, None, EVERYTHING).results,
            approvals.page(db, None, None, None, EVERYTHING).approvals,
            quota.get(db, home.settings.quota_bytes),
        )
        cited = {agent.id for agent in members} | {result.agent_id for result in state.results}
        cited |= {approval.agent_id for approval in state.approvals}
        last = [entry(facts, read(record)) for record in log.records(db, position - 1, min(position, 1))]
        names = {agent_id: facts.name("agent", agent_id, position) for agent_id in cited}
        return Replayed(state, last[0] if last else None, head, names)


def _position_at(db: Db, moment: Moment, progress: Progress) -> int:
    """A moment's position. A time ends before the first later event, so the home was so even if a clock jumped."""
    require_reached(db, moment)
    if moment.is_position:
        return moment.value
    last = log.head(db)[0]
    for after in counted(range(0, last, EVENTS_AT_ONCE), progress, "Finding the time", -(-last // EVENTS_AT_ONCE)):
        # Whole pages, because an abandoned cursor would keep the replay from making its tables.
        for record in list(log.records(db, after, EVENTS_AT_ONCE)):
            if read(record).at > moment.value:
                return record.position - 1
    return last


def _lost_its_setup(facts: Facts, agent_id: str, position: int) -> bool:
    """Whether the setup that an Agent had at a position was later replaced, or deleted with it."""
    events = facts.stream(f"agent:{agent_id}")
    setups = [(event.position, event.data["profile"].get("setup")) for event in events if "profile" in event.data]
    then = [setup for set_at, setup in setups if set_at <= position][-1]
    return then != setups[-1][1] or any(event.type == AgentDeleted.type for event in events)
