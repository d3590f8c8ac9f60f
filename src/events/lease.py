"""A lease: something other than a run holds one conversation, or the whole Agent."""

from typing import Literal

from .base import Event, Id
from .names import Names

Purpose = Literal["compact", "truncate", "switch", "review", "record"]


class LeaseEvent(Event, frozen=True):
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"lease:{self.agent_id}"


class LeaseTaken(LeaseEvent, frozen=True):
    """An Agent became busy with work on its history. It holds `conversationId`, or with null all of them."""

    type = "lease.taken"
    purpose: Purpose
    conversation_id: Id | None

    def sentence(self, names: Names) -> str:
        return f"Took {names.agent(self.agent_id)}'s lease, to {self.purpose}."


class LeaseReleased(LeaseEvent, frozen=True, omit_defaults=True):
    """The work that held a lease ended, or was given up. Without `conversationId`, it was the Agent's only lease."""

    type = "lease.released"
    conversation_id: Id | None = None

    def sentence(self, names: Names) -> str:
        return f"Gave {names.agent(self.agent_id)}'s lease back."
