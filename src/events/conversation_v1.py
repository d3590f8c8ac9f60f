"""Format 1's events that hold a title itself. They are read, and no longer written."""

from .base import Id, Name, Span, Title, Value
from .conversation import ConversationEvent, Creation
from .names import Names


class CreationV1(Value, frozen=True):
    expected_conversation_id: Id | None
    expected_revision: int
    title: Title | None
    source_id: Name | None = None
    fork_of: Id | None = None
    fork_point: Id | None = None

    def upgraded(self) -> Creation:
        seen = (self.expected_conversation_id, self.expected_revision)
        return Creation(*seen, self.title is not None, self.source_id, self.fork_of, self.fork_point)


class ConversationCreatedV1(ConversationEvent, frozen=True):
    """A conversation began, as 0.1.0 stored it: with the title in the log."""

    type = "conversation.created"
    title: Title
    spans: tuple[Span, ...]
    request: CreationV1 | None
    summary_at: int | None = None

    def sentence(self, names: Names) -> str:
        return f"Began {names.conversation(self.conversation_id)} with {names.agent(self.agent_id)}."


class ConversationRenamedV1(ConversationEvent, frozen=True):
    """A conversation got another title, as 0.1.0 stored it: with the title in the log."""

    type = "conversation.renamed"
    title: Title
    title_revision: int

    def sentence(self, names: Names) -> str:
        return f"Renamed {names.former_title(self.conversation_id)} to {names.conversation(self.conversation_id)}."
