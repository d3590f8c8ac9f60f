"""A send: something that goes out to a Telegram chat, at most once, or to the notify URL, until it arrives."""

from typing import Literal

from .base import Event, Id, TextId, Value
from .names import Names

SendKind = Literal["reply", "file", "hold", "expiry", "failure", "text", "lag"]


class SendEvent(Event, frozen=True):
    send_id: Id

    @property
    def stream(self) -> str:
        return f"send:{self.send_id}"


class SendRequested(SendEvent, frozen=True):
    """There is something to tell a chat, or else the notify URL, about a run, a result or an approval."""

    type = "send.requested"
    agent_id: Id
    chat_id: int | None
    kind: SendKind
    run_id: Id | None = None
    result_id: Id | None = None
    approval_id: Id | None = None
    text: TextId | None = None

    @property
    def destination(self) -> str:
        return f"Telegram chat {self.chat_id}" if self.chat_id else "the notify URL"

    def sentence(self, names: Names) -> str:
        return f"Queued the {self.kind} for {self.destination}."


class SendStarted(SendEvent, frozen=True):
    """A send is about to leave. One to a chat is never tried again."""

    type = "send.started"

    def sentence(self, names: Names) -> str:
        send = names.earlier(SendRequested)[0]
        return f"Began sending the {send.kind} to {send.destination}."


class SendDeferred(SendEvent, frozen=True):
    """A notice did not reach the notify URL, or may not have. It is tried again at `retryAt`."""

    type = "send.deferred"
    error: TextId
    retry_at: int

    def sentence(self, names: Names) -> str:
        send = names.earlier(SendRequested)[0]
        return f"Could not send the {send.kind} to {send.destination}, and kept it for another try."


class SendEnded(SendEvent, frozen=True):
    """A send arrived, or `error` says why it did not or may not have."""

    type = "send.ended"
    error: TextId | None

    def sentence(self, names: Names) -> str:
        send = names.earlier(SendRequested)[0]
        outcome = "Failed, or may have failed, to send" if self.error else "Sent"
        return f"{outcome} the {send.kind} to {send.destination}."


class Send(Value, frozen=True):
    id: str
    agent_id: str
    chat_id: int | None
    kind: SendKind
    run_id: str | None
    result_id: str | None
    approval_id: str | None
    text: str | None
    status: Literal["pending", "sending", "sent", "failed"]
    tries: int
