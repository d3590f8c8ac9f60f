"""The home's figures, in Prometheus's text format. Labels hold ids and fixed words, and nothing that a person wrote."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from ...projections import conversations, usage
from ...storage import log
from ...storage.database import Db
from ...wire.runs import RunStatus
from ...wire.system import ReplicaStatus, Status


@dataclass
class _Snapshot:
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def text(db: Db, status: Status) -> str:
    agents = {agent.id: agent for agent in status.agents}
    used = usage.grouped(db, "agent", usage.Period(), None)
    runs = {(agent_id, state): 0 for agent_id in agents for state in get_args(RunStatus)}
    for agent_id, state, count in db.execute("SELECT agent_id, status, COUNT(*) FROM runs GROUP BY 1, 2"):
        runs[agent_id, state] = count
    tokens = {
        (agent_id, kind): getattr(total, f"{kind}_tokens")
        for agent_id, total in used.items()
        for kind in ("input", "output", "cache_read", "cache_write")
    }
    listed = {(agent_id,): conversations.listed(db, agent_id) for agent_id in agents}
    slots = {(agent.id,): agent.concurrency for agent in status.agents}
    uncertain = {(agent.id,): agent.uncertain for agent in status.agents}
    cost = {(agent_id,): total.cost_usd or 0 for agent_id, total in used.items()}
    channels = {(channel.name,): channel.ok for channel in status.channels}
    events, _ = log.head(db)
    metrics = [
        _gauge("info", "The daemon's version.", {(status.version,): 1}, "version"),
        _counter("events", "Events in the log.", {(): events}),
        _gauge("conversations", "Conversations that are kept.", listed, "agent_id"),
        _gauge("runs", "Runs that are kept.", runs, "agent_id", "status"),
        _gauge("run_slots", "How many runs an Agent may have at once.", slots, "agent_id"),
        _gauge("uncertain_runs", "Runs that stop a queue until someone decides.", uncertain, "agent_id"),
        _counter("tokens", "Tokens that models counted. Input includes the cached ones.", tokens, "agent_id", "kind"),
        _counter("cost_usd", "The cost of the requests whose price is known.", cost, "agent_id"),
        _gauge("pending_approvals", "Holds that wait for a decision.", {(): status.pending_approvals}),
        _gauge("quota_used_bytes", "Bytes of delivered files, held ones included.", {(): status.quota.used_bytes}),
        _gauge("quota_limit_bytes", "How many of those the home may keep.", {(): status.quota.limit_bytes}),
        _gauge("channel_up", "Whether a channel that is set up works.", channels, "channel"),
        _gauge("problems", "What `turnlog status` lists as wrong.", {(): len(status.problems)}),
        *(_of_replica(status.replica) if status.replica else ()),
    ]
    return generate_latest(_Snapshot(metrics)).decode()


def _of_replica(replica: ReplicaStatus) -> Iterable[Metric]:
    yield _gauge("replica_up", "Whether the last try to ship worked.", {(): replica.problem is None})
    yield _gauge("replica_superseded", "Whether another home has taken over.", {(): replica.state == "superseded"})
    if replica.lag_seconds is not None and replica.shipped_position is not None:
        behind = replica.position - replica.shipped_position
        yield _gauge("replica_lag_events", "Events that the replica lacks.", {(): behind})
        yield _gauge("replica_lag_seconds", "The age of the oldest of those.", {(): replica.lag_seconds})


def _gauge(name: str, meaning: str, values: Mapping[Any, float], *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"turnlog_{name}", meaning, labels=labels), values)


def _counter(name: str, meaning: str, values: Mapping[Any, float], *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"turnlog_{name}", meaning, labels=labels), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[Any, float]) -> Metric:
    for labels, value in values.items():
        family.add_metric(labels, value)
    return family
