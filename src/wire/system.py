from typing import Literal

from .base import Wire
from .results import Quota

IdKind = Literal["conversation", "run", "result", "approval", "token", "trigger", "job"]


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
    """A schedule or a follow that failed, or damage that the daemon met. `id` is that of the thing concerned."""

    kind: Literal["schedule", "damage", "follow"]
    id: str
    detail: str


class Status(Wire, frozen=True):
    version: str
    agents: list[AgentStatus]
    quota: Quota
    pending_approvals: int
    channels: list[ChannelStatus]
    problems: tuple[Problem, ...] = ()
