"""An approval: a file, an input or a tool call that is held until somebody decides.

pending -> denied | cancelled | expired | delivering
delivering -> delivered | delivery_failed

A call is `delivering` from its approval until it has run.
"""

from typing import ClassVar, Literal

from msgspec import UNSET, UnsetType

from ..formats.phrases import short
from ..wire.approvals import ApprovalStatus
from ..wire.errors import ApprovalStateConflict
from .base import Event, Id, Name, TextId, Value
from .names import Names
from .policy import USER

CLOCK_SLACK_MILLISECONDS = 60_000
# A running daemon ends a hold within a minute of its time. One that is this late may have met a jump of the clock.
CLOCK_JUMP_MILLISECONDS = 30 * 24 * 3_600_000

AttemptKind = Literal["http", "telegram", "library"]
PayloadKind = Literal["result", "input", "message", "tool"]


class StoredCall(Value, frozen=True):
    """`name` is the one that the model sees. `server` is the MCP server that has the tool."""

    call_id: Id
    name: Name
    server: Name | None
    arguments: TextId


class ApprovalEvent(Event, frozen=True):
    approval_id: Id

    @property
    def stream(self) -> str:
        return f"approval:{self.approval_id}"


class ApprovalRequested(ApprovalEvent, frozen=True):
    """A run's file or `tool` call was held, or the input of a run that has not started.

    `senderId` is the Agent that sent that input. `chatId` is the Telegram chat that the file is bound for.
    """

    type = "approval.requested"
    team_id: Id
    agent_id: Id
    conversation_id: Id
    run_id: Id
    attempt_kind: AttemptKind
    payload_kind: PayloadKind
    result_id: Id | None
    sender_id: Id | None
    policy_revision: int
    expires_at: int
    chat_id: int | None = None
    tool: StoredCall | UnsetType = UNSET

    def payload(self, names: Names) -> str:
        if self.tool:
            return f"the call of {self.tool.name} by {names.agent(self.agent_id)}"
        return names.result(self.result_id) if self.result_id else f"the message to {names.agent(self.agent_id)}"

    def sentence(self, names: Names) -> str:
        awaited = f"approval {short(self.approval_id)} for {self.payload(names)}"
        return f"Awaited {awaited}, under policy revision {self.policy_revision}."


class Transition(ApprovalEvent, frozen=True):
    before: ClassVar[ApprovalStatus] = "pending"
    reason: TextId | None = None


class ApprovalDenied(Transition, frozen=True):
    """A hold was refused, by a person or because policy no longer permitted it."""

    type = "approval.denied"

    def sentence(self, names: Names) -> str:
        return f"Denied {_held(names)}."


class ApprovalCancelled(Transition, frozen=True):
    """A hold was withdrawn."""

    type = "approval.cancelled"

    def sentence(self, names: Names) -> str:
        return f"Cancelled the hold on {_held(names)}."


class ApprovalExpired(Transition, frozen=True):
    """Nobody decided in time."""

    type = "approval.expired"

    def sentence(self, names: Names) -> str:
        return f"Ended the hold on {_held(names)}: nobody decided in time."


class ApprovalDelivering(Transition, frozen=True):
    """A hold was approved, and the policy at `policyRevision` still permitted it."""

    type = "approval.delivering"
    policy_revision: int = 0

    def sentence(self, names: Names) -> str:
        return f"Approved {_held(names)}, under policy revision {self.policy_revision}."


class ApprovalDelivered(Transition, frozen=True):
    """What was approved reached its destination, or the approved call gave its result."""

    type = "approval.delivered"
    before = "delivering"

    def sentence(self, names: Names) -> str:
        return f"{'Finished' if _is_call(names) else 'Delivered'} {_held(names)}."


class ApprovalDeliveryFailed(Transition, frozen=True):
    """What was approved could not be sent, or may not have been. It is not sent again.

    For a call: it did not run, it gave an error, or its outcome is unknown.
    """

    type = "approval.delivery_failed"
    before = "delivering"

    def sentence(self, names: Names) -> str:
        if _is_call(names):
            return f"Could not {'finish' if names.earlier(ToolStarted) else 'start'} {_held(names)}."
        return f"Could not deliver {_held(names)}."


class ToolStarted(ApprovalEvent, frozen=True):
    """An approved call was about to run, in the run that continues the paused one. It never starts again."""

    type = "tool.started"
    agent_id: Id
    conversation_id: Id
    run_id: Id

    def sentence(self, names: Names) -> str:
        return f"Started {_held(names)}, in run {short(self.run_id)}."


class ApprovalInspected(ApprovalEvent, frozen=True):
    """Somebody previewed or downloaded a held file."""

    type = "approval.inspected"

    def sentence(self, names: Names) -> str:
        return f"Looked at {_held(names)} while it was held."


class ApprovalRetimed(ApprovalEvent, frozen=True):
    """The clock had been changed, so a pending hold got another time to expire."""

    type = "approval.retimed"
    expires_at: int

    def sentence(self, names: Names) -> str:
        return f"Moved the end of the hold on {_held(names)} after a change of the clock."


class Hold(Value, frozen=True):
    id: str
    team_id: str
    agent_id: str
    conversation_id: str
    run_id: str
    attempt_kind: AttemptKind
    payload_kind: PayloadKind
    status: ApprovalStatus
    expires_at: int
    created_at: int
    decided_at: int | None
    decided_by: str | None
    reason: str | None
    error: str | None
    result_id: str | None
    sender_id: str | None
    chat_id: int | None
    life_milliseconds: int
    call_id: str | None
    tool_name: str | None
    tool_server: str | None
    arguments: str | None
    continued_run_id: str | None
    started: bool

    @property
    def parties(self) -> tuple[str | None, str | None]:
        """Who sends, and to whom."""
        return (self.agent_id, USER) if self.payload_kind == "result" else (self.sender_id, self.agent_id)


def status_after(transition: Transition) -> str:
    return transition.type.removeprefix("approval.")


def expiry_by(hold: Hold, now: int) -> int | None:
    """When a pending hold ends, or None if `now` fits neither the clock that made it nor that which last timed it."""
    for end in (hold.created_at + hold.life_milliseconds, hold.expires_at):
        if end - hold.life_milliseconds - CLOCK_SLACK_MILLISECONDS <= now < end + CLOCK_JUMP_MILLISECONDS:
            return end
    return None


def require(hold: Hold, status: ApprovalStatus, now: int) -> None:
    """A hold whose time is up is expired, whether or not the log says so yet."""
    actual = "expired" if hold.status == "pending" and now >= hold.expires_at else hold.status
    if actual != status:
        raise ApprovalStateConflict(f"This approval is already {actual}, so nothing was done.")


def advance(hold: Hold, transition: Transition, now: int) -> list[Event]:
    overdue = isinstance(transition, ApprovalExpired) and hold.status == "pending"
    require(hold, "expired" if overdue else transition.before, now)
    return [transition]


def _held(names: Names) -> str:
    return names.earlier(ApprovalRequested)[0].payload(names)


def _is_call(names: Names) -> bool:
    return bool(names.earlier(ApprovalRequested)[0].tool)
