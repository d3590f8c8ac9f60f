"""An Agent's lease, when something other than a run holds it."""

from typing import Literal

from .base import Event, Id

Purpose = Literal["compact", "truncate", "review"]


class LeaseEvent(Event, frozen=True):
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"lease:{self.agent_id}"


class LeaseTaken(LeaseEvent, frozen=True):
    """An Agent became busy with work on its history. `conversationId` is the transcript that it may append to."""

    type = "lease.taken"
    purpose: Purpose
    conversation_id: Id | None


class LeaseReleased(LeaseEvent, frozen=True):
    """That work ended, or was given up."""

    type = "lease.released"
