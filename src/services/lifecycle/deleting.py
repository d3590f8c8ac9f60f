"""Deleting an Agent, a Team or an end user."""

from ...events import agent as agent_rules
from ...events import policy
from ...events import team as team_rules
from ...events.erasure import UserErased
from ...projections import agents, policies, runs, teams
from ...storage.transaction import Transaction
from . import erasure, extent
from .features import FEATURES


def delete_agent(tx: Transaction, agent_id: str) -> None:
    agent = agents.get(tx.db, agent_id)
    deleted = agent_rules.delete(agent, runs.workload(tx.db, agent_id))
    for feature in FEATURES:
        feature.on_agent_delete(tx, agent_id)
    tx.emit(deleted)
    tx.emit(policy.leave(policies.get(tx.db, agent.team_id, agent_id), agent_id))
    tx.remove(tx.home.agents / agent_id)


def delete_team(tx: Transaction, team_id: str) -> None:
    deleted = team_rules.delete(teams.get(tx.db, team_id).id, members=agents.count(tx.db, team_id))
    for feature in FEATURES:
        feature.on_team_delete(tx, team_id)
    tx.emit(deleted)


def delete_user(tx: Transaction, user_id: str) -> None:
    user, theirs = extent.of_user(tx.db, user_id)
    for feature in FEATURES:
        feature.on_user_delete(tx, user)
    for conversation_id, agent_id in theirs.items():
        erasure.purge_ended(tx, agent_id, conversation_id)
    tx.emit([UserErased(user)])
