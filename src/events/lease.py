"""An Agent's lease, when something other than a run holds it."""

from typing import Literal

from .base import Event, Id
from .names import Names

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

    def sentence(self, names: Names) -> str:
        return f"Took {names.agent(self.agent_id)}'s lease, to {self.purpose}."


class LeaseReleased(LeaseEvent, frozen=True):
    """The work that held an Agent's lease ended, or was given up."""

    type = "lease.released"

    def sentence(self, names: Names) -> str:
        return f"Gave {names.agent(self.agent_id)}'s lease back."
