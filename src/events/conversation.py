"""A conversation's identity and title. Its messages are in its transcript."""

from ..wire.base import one_line
from ..wire.conversations import Conversation
from ..wire.errors import ConversationRequestConflict, TitleConflict
from ..wire.limits import TITLE_CHARACTERS
from .base import Event, Id, Name, Span, Title, Value
from .names import Names


class Creation(Value, frozen=True):
    """What a client asked for, kept to tell a repeat from another request under the same id."""

    expected_conversation_id: Id | None
    expected_revision: int
    title: Title | None
    source_id: Name | None = None
    fork_of: Id | None = None
    fork_point: Id | None = None


class ConversationEvent(Event, frozen=True):
    conversation_id: Id
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"conversation:{self.conversation_id}"


class ConversationCreated(ConversationEvent, frozen=True):
    """A conversation began. `spans` cover its transcript; `request` is null if no client chose its id."""

    type = "conversation.created"
    title: Title
    spans: tuple[Span, ...]
    request: Creation | None
    summary_at: int | None = None

    def sentence(self, names: Names) -> str:
        return f"Began {names.conversation(self.conversation_id)} with {names.agent(self.agent_id)}."


class ConversationRenamed(ConversationEvent, frozen=True):
    """A conversation got another title."""

    type = "conversation.renamed"
    title: Title
    title_revision: int

    def sentence(self, names: Names) -> str:
        return f"Renamed {names.former_title(self.conversation_id)} to {names.conversation(self.conversation_id)}."


class ConversationPinned(ConversationEvent, frozen=True):
    """From now on, a conversation's runs get this source alone."""

    type = "conversation.pinned"
    source_id: Id

    def sentence(self, names: Names) -> str:
        return f"Pinned {names.conversation(self.conversation_id)} to source {names.source(self.source_id)}."


class ConversationCompacted(ConversationEvent, frozen=True):
    """A summary was appended, which opens the context from now on."""

    type = "conversation.compacted"
    span: Span

    def sentence(self, names: Names) -> str:
        return f"Summarised {names.conversation(self.conversation_id)}."


class ConversationTruncated(ConversationEvent, frozen=True):
    """A branch was begun at an earlier message. `summaryAt` is where that branch's newest summary starts."""

    type = "conversation.truncated"
    span: Span
    summary_at: int | None

    def sentence(self, names: Names) -> str:
        return f"Went back to an earlier message of {names.conversation(self.conversation_id)}."


class Provenance(Value, frozen=True):
    """Who made a conversation id, and how. It outlives the conversation."""

    agent_id: str
    request: Creation | None
    erased: bool


def valid_title(title: str) -> str:
    return one_line(title, "title", TITLE_CHARACTERS)


def default_title(made_before: int) -> str:
    return f"Conversation {made_before + 1}"


def is_repeat(origin: Provenance | None, agent_id: str, request: Creation) -> bool:
    if origin and origin != Provenance(agent_id, request, erased=False):
        raise ConversationRequestConflict("This requestId was already used with other input. Send a new one.")
    return origin is not None


def rename(conversation: Conversation, title: str, expected_revision: int) -> list[Event]:
    if expected_revision != conversation.title_revision:
        raise TitleConflict(
            f"The conversation is now called {conversation.title!r}, at title revision "
            f"{conversation.title_revision}. Rename it again if you still want to.",
            conversation=conversation,
        )
    if title == conversation.title:
        return []
    return [ConversationRenamed(conversation.id, conversation.agent_id, title, expected_revision + 1)]
