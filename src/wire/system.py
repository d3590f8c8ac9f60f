from typing import Literal

from ..formats.durations import about
from ..formats.phrases import counted
from .base import Wire
from .results import Quota

IdKind = Literal["conversation", "run", "result", "approval", "token", "trigger", "job"]
ReplicaState = Literal["off", "current", "shipping", "lagging", "superseded"]


class Health(Wire, frozen=True):
    ok: bool = True


class FullId(Wire, frozen=True):
    id: str


class AgentStatus(Wire, frozen=True):
    id: str
    name: str
    team_id: str
    model: str
    busy: bool
    waiting: int
    uncertain: int
    confined: bool = True
    running: int = 0
    concurrency: int = 1


class ChannelStatus(Wire, frozen=True):
    """`detail` says what is wrong, unless it is ok."""

    name: Literal["telegram", "notify"]
    ok: bool
    detail: str | None


class Problem(Wire, frozen=True):
    """A schedule or a follow that failed, damage that the daemon met, or a replica that is not kept up.

    `id` is that of the thing concerned, or the replica's state.
    """

    kind: Literal["schedule", "damage", "follow", "replica"]
    id: str
    detail: str


class ReplicaStatus(Wire, frozen=True):
    """The replica has the log up to `shippedPosition`. `lagSeconds` is the age of the oldest event that it lacks."""

    state: ReplicaState
    position: int
    shipped_position: int | None = None
    lag_seconds: float | None = None
    shipped_at: int | None = None
    workspaces_shipped_at: int | None = None
    erasures_pending: bool = False
    problem: str | None = None

    @property
    def summary(self) -> str:
        if self.state == "off":
            return "This home has no replica. To keep one, set TURNLOG_REPLICA_URL and TURNLOG_REPLICA_KEY."
        if self.state == "superseded":
            return f"This daemon is superseded. {self.problem}"
        behind = self.position - (self.shipped_position or 0)
        lacks = f"lacks {counted(behind, 'event')}, from the last {about(self.lag_seconds or 0)}"
        sentences = (
            f"The replica {lacks if behind > 0 else 'has every event'}.",
            "Erased content is still to be deleted there." if self.erasures_pending else None,
            self.problem,
        )
        return " ".join(filter(None, sentences))


class Status(Wire, frozen=True):
    version: str
    agents: list[AgentStatus]
    quota: Quota
    pending_approvals: int
    channels: list[ChannelStatus]
    problems: tuple[Problem, ...] = ()
    replica: ReplicaStatus | None = None
