"""The home at a glance."""

from ..events.agent import PROGRAM
from ..projections import agents, approvals, quota, runs
from ..storage.database import Db
from ..storage.home import Home
from ..wire.base import EVERYTHING
from ..wire.system import AgentStatus, Status
from . import setups


def of(db: Db, home: Home, version: str) -> Status:
    found = []
    for agent in agents.page(db, None, EVERYTHING):
        workload, profile = runs.workload(db, agent.id), agent.profile
        model = PROGRAM if setups.get(db, profile.setup).command else profile.model
        found.append(AgentStatus(agent.id, profile.name, agent.team_id, model, workload.leased, workload.waiting))
    return Status(version, found, quota.get(db, home.settings.quota_bytes), approvals.count(db, "pending", None))
