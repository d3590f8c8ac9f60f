"""Reading and replacing a Team's policy, and holding what it says needs approval."""

from uuid import uuid4

from msgspec import UNSET

from ...events import policy as rules
from ...events.approval import ApprovalRequested, StoredCall
from ...events.policy import USER, EdgeState, PolicyState
from ...events.run import BACKGROUND, RunState
from ...projections import agents, policies, teams
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.approvals import AttemptKind, PayloadKind
from ...wire.errors import InvalidRequest
from ...wire.policy import Edge, NewPolicy, PartyKind, Policy
from ..outbox import outbox


def get(db: Db, team_id: str) -> Policy:
    policy = policies.get(db, teams.get(db, team_id).id)
    edges = (
        Edge(_party_kind(edge.source_id), edge.source_id, _party_kind(edge.target_id), edge.target_id, edge.posture)
        for edge in policy.edges
    )
    return Policy(policy.revision, tuple(edges), policy.inspect_held, policy.second_person)


def replace(tx: Transaction, team_id: str, new: NewPolicy) -> Policy:
    policy = policies.get(tx.db, teams.get(tx.db, team_id).id)
    edges = tuple(
        EdgeState(
            _party_id(tx.db, team_id, edge.source_kind, edge.source_id),
            _party_id(tx.db, team_id, edge.target_kind, edge.target_id),
            edge.posture,
        )
        # A stale edit may name an Agent that has left since. It should hear that it is stale.
        for edge in (new.edges if new.expected_revision == policy.revision else ())
    )
    inspect_held = policy.inspect_held if new.inspect_held is None else new.inspect_held
    second_person = policy.second_person if new.second_person is None else new.second_person
    tx.emit(rules.replace(policy, new.expected_revision, edges, inspect_held, second_person))
    return get(tx.db, team_id)


def of_agent(db: Db, agent_id: str) -> PolicyState:
    """The part of its Team's policy that names an Agent."""
    return policies.get(db, agents.get(db, agent_id).team_id, agent_id)


def hold(
    tx: Transaction,
    policy: PolicyState,
    run: RunState,
    result_id: str | None = None,
    sender_id: str | None = None,
    call: StoredCall | None = None,
) -> None:
    """Ask for approval of a run's file or call, or else of its input."""
    attempt: AttemptKind = "library" if run.origin in BACKGROUND else "telegram" if run.origin == "telegram" else "http"
    payload: PayloadKind = "tool" if call else "result" if result_id else "message" if sender_id else "input"
    requested = ApprovalRequested(
        approval_id=str(uuid4()),
        team_id=policy.team_id,
        agent_id=run.agent_id,
        conversation_id=run.conversation_id,
        run_id=run.id,
        attempt_kind=attempt,
        payload_kind=payload,
        result_id=result_id,
        sender_id=sender_id,
        policy_revision=policy.revision,
        expires_at=tx.now + tx.home.settings.approval_ttl_seconds * 1000,
        chat_id=outbox.chat_for_files(tx, run) if result_id else None,
        tool=call or UNSET,
    )
    tx.emit([requested])
    outbox.announce(tx, run.agent_id, "hold", approval_id=requested.approval_id)


def recipients(db: Db, agent_id: str) -> list[str]:
    """The names of the Agents that this one may write to."""
    edges = of_agent(db, agent_id).edges
    return [
        agents.get(db, edge.target_id).profile.name for edge in edges if edge.source_id == agent_id and edge.target_id
    ]


def _party_kind(party: str | None) -> PartyKind:
    return "user" if party is USER else "agent"


def _party_id(db: Db, team_id: str, kind: PartyKind, id_or_name: str | None) -> str | None:
    if (kind == "user") != (id_or_name is None):
        raise InvalidRequest("In an edge, the user's id is null, and an Agent's is its id or name.")
    if id_or_name is None:
        return USER
    agent_id = agents.find_id(db, id_or_name)
    if agent_id is None or agents.get(db, agent_id).team_id != team_id:
        raise InvalidRequest(f"An edge names {id_or_name!r}, which is no Agent of Team {team_id!r}.")
    return agent_id
