from typing import Annotated, Literal

from msgspec import Meta

from .base import Body, Listing, Wire

ApprovalStatus = Literal["pending", "denied", "cancelled", "expired", "delivering", "delivered", "delivery_failed"]
AttemptKind = Literal["http", "telegram", "library"]
PayloadKind = Literal["result", "input", "message", "tool"]


class HeldFile(Wire, frozen=True):
    name: str
    mime_type: str
    byte_length: int
    sha256: str


class HeldTool(Wire, frozen=True):
    """`arguments` is a JSON object as text. It is null once it has been erased, or if it is damaged."""

    name: str
    arguments: str | None


class Approval(Wire, frozen=True, omit_defaults=True):
    """A held file has `result_id` and `file`. A pending input has the start of its text in `excerpt`.

    If that came through Chat Completions, `system` has the whole of its system messages. `has_more` says that there
    is more to it than the excerpt. Read by its id, it has its whole `message`, and its `attachments`.
    A held call has `tool`, and `continued_run_id` once all the calls of its reply are decided.
    """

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
    decision_reason: str | None
    delivery_error: str | None
    result_id: str | None = None
    file: HeldFile | None = None
    excerpt: str | None = None
    tool: HeldTool | None = None
    continued_run_id: str | None = None
    system: str | None = None
    has_more: bool = False
    message: str | None = None
    attachments: tuple[HeldFile, ...] = ()


class Decision(Body, frozen=True):
    reason: Annotated[str, Meta(max_length=2000)] | None = None


class ApprovalReply(Wire, frozen=True):
    approval: Approval


class ApprovalList(Listing, frozen=True):
    approvals: list[Approval]
