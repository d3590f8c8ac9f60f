"""The home at a glance."""

from typing import Literal

from ...projections import agents, approvals, quota, runs, sends
from ...storage import texts
from ...storage.database import Db
from ...storage.home import Home
from ...wire.base import EVERYTHING
from ...wire.system import AgentStatus, ChannelStatus, Status
from ..agents import setups
from . import problems


def of(db: Db, home: Home, version: str, telegram_problem: str | None) -> Status:
    found = []
    for agent in agents.page(db, None, EVERYTHING):
        workload, profile = runs.workload(db, agent.id), agent.profile
        model = setups.answerer_of(db, profile)
        found.append(
            AgentStatus(
                agent.id,
                profile.name,
                agent.team_id,
                model,
                workload.leased,
                workload.waiting,
                workload.uncertain,
                agent.confined,
                workload.running,
                workload.concurrency,
            )
        )
    channels = []
    if home.settings.telegram_token:
        channels.append(_channel("telegram", telegram_problem or _last_failure(db, to_chat=True)))
    if home.settings.notify_url:
        channels.append(_channel("notify", _last_failure(db, to_chat=False)))
    return Status(
        version,
        found,
        quota.get(db, home.settings.quota_bytes),
        approvals.count(db, "pending", None),
        channels,
        problems.of(db, home),
    )


def _channel(name: Literal["telegram", "notify"], problem: str | None) -> ChannelStatus:
    return ChannelStatus(name, problem is None, problem)


def _last_failure(db: Db, *, to_chat: bool) -> str | None:
    error = texts.get_str(db, sends.last_error(db, to_chat=to_chat))
    return error and f"The last send failed. {error}"
