"""Deleting an Agent or a Team."""

from ...events import agent as agent_rules
from ...events import policy
from ...events import team as team_rules
from ...projections import agents, policies, results, runs, teams
from ...storage import blobs
from ...storage.transaction import Transaction
from ..approvals import approvals
from ..background import jobs, telegram
from ..outbox import outbox
from ..runs import settling


def delete_agent(tx: Transaction, agent_id: str) -> None:
    agent = agents.get(tx.db, agent_id)
    deleted = agent_rules.delete(agent, runs.workload(tx.db, agent_id))
    approvals.cancel_where(tx, lambda hold: agent_id in hold.parties, "The Agent was deleted.")
    for run in runs.open_of(tx.db, agent_id):
        settling.drop(tx, run.id, "The Agent was deleted.")
    jobs.cancel_all(tx, agent_id)
    telegram.unpair_all(tx, agent_id)
    outbox.give_up(tx, lambda send: send.agent_id == agent_id and send.status == "pending", "The Agent was deleted.")
    tx.emit(deleted)
    tx.emit(policy.leave(policies.get(tx.db, agent.team_id), agent_id))
    tx.remove(tx.home.agents / agent_id)


def delete_team(tx: Transaction, team_id: str) -> None:
    team = teams.get(tx.db, team_id)
    deleted = team_rules.delete(team_id, members=agents.count(tx.db, team_id))
    approvals.cancel_where(tx, lambda hold: hold.team_id == team_id, "The Team was deleted.")
    for result_id in results.stored_ids_of_team(tx.db, team_id):
        blobs.erase(tx.db, result_id)
    tx.emit(deleted)
    if team.link is None:
        tx.remove(tx.home.workspace(team_id, None))
