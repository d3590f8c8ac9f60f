"""Erasing conversations. The log keeps that it happened, and nothing of what was said."""

from ..formats.phrases import counted
from .agent import AgentDeleted
from .base import Event, Id, Sha256, Span, Value
from .conversation import ConversationEvent
from .names import Names


class Kept(Value, frozen=True):
    """A run that stays, and where its messages now are."""

    run_id: Id
    span: Span | None


class ConversationErasure(ConversationEvent, frozen=True):
    run_ids: tuple[Id, ...]


class ConversationPurged(ConversationErasure, frozen=True):
    """A conversation was erased with these runs. Its id cannot be used again."""

    type = "conversation.purged"

    def sentence(self, names: Names) -> str:
        return f"Erased {names.conversation(self.conversation_id)}."


class ConversationRewritten(ConversationErasure, frozen=True):
    """These runs were erased from a conversation that open work needs. Its transcript is now `header` and `kept`."""

    type = "conversation.rewritten"
    header: Span
    kept: tuple[Kept, ...]

    def sentence(self, names: Names) -> str:
        return f"Erased all of {names.conversation(self.conversation_id)} that no open work needs."


class ConversationsCleared(Event, frozen=True):
    """An Agent's finished runs, learning candidates and review stamps were erased."""

    type = "conversations.cleared"
    agent_id: Id
    deleted_runs: int

    def sentence(self, names: Names) -> str:
        return f"Cleared the history of {names.agent(self.agent_id)}: {counted(self.deleted_runs, 'run')}."

    @property
    def stream(self) -> str:
        return f"agent:{self.agent_id}"


class UserErased(Event, frozen=True):
    """An end user's conversations, folders, results' bytes and tokens were erased. `user` is a keyed hash."""

    type = "user.erased"
    user: Sha256

    def sentence(self, names: Names) -> str:
        return "Erased an end user."

    @property
    def stream(self) -> str:
        return f"user:{self.user}"


def erase_conversations(events: list[Event]) -> bool:
    """Whether what is kept in memory of messages and titles must go."""
    return any(isinstance(event, ConversationErasure | AgentDeleted) for event in events)
