"""A conversation's identity and title. Its messages are in its transcript, and its titles are erasable text."""

from typing import Literal

from ..wire.base import one_line
from ..wire.conversations import Conversation
from ..wire.errors import ConversationRequestConflict, TitleConflict
from ..wire.limits import TITLE_CHARACTERS
from .base import Event, Id, Name, Sha256, Span, TextId, Value
from .names import Names

UNREADABLE_TITLE = "(unreadable title)"


class Creation(Value, frozen=True):
    """What a client asked for, kept to tell a repeat from another request under the same id."""

    expected_conversation_id: Id | None
    expected_revision: int
    titled: bool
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
    """A conversation began. `spans` cover its transcript; `request` is null if no client chose its id.

    It is its Agent's conversation of this `number`, and without a `titleId` it is called after that.
    The API and the audit trail add `title`, `request.title` and `titleErased`.
    """

    type = "conversation.created"
    schema = 2
    title_id: TextId | None
    number: int
    spans: tuple[Span, ...]
    request: Creation | None
    summary_at: int | None = None

    def sentence(self, names: Names) -> str:
        return f"Began {names.conversation(self.conversation_id)} with {names.agent(self.agent_id)}."


class HashedText(Value, frozen=True):
    """Erasable text, and the keyed hash by which it is found."""

    text_id: TextId
    hash: Sha256


class ConversationKeyed(ConversationEvent, frozen=True):
    """A new conversation got an application's key, an end user, or both. They stay until it is erased."""

    type = "conversation.keyed"
    key: HashedText | None
    user: HashedText | None

    def sentence(self, names: Names) -> str:
        given = " and ".join(["an application's key"] * bool(self.key) + ["an end user"] * bool(self.user))
        return f"Gave {names.conversation(self.conversation_id)} {given}."


class ConversationRenamed(ConversationEvent, frozen=True):
    """A conversation got another title. The API and the audit trail add `title` and `titleErased`."""

    type = "conversation.renamed"
    schema = 2
    title_id: TextId
    title_revision: int

    def sentence(self, names: Names) -> str:
        return f"Renamed {names.former_title(self.conversation_id)} to {names.conversation(self.conversation_id)}."


class ConversationPinned(ConversationEvent, frozen=True):
    """From now on, a conversation's runs get this source alone."""

    type = "conversation.pinned"
    source_id: Id

    def sentence(self, names: Names) -> str:
        return f"Pinned {names.conversation(self.conversation_id)} to source {names.source(self.source_id)}."


class ConversationMarked(ConversationEvent, frozen=True):
    """A conversation was pinned to the top of its list or archived, which ends the other, or that was undone."""

    type = "conversation.marked"
    mark: Literal["pinned", "archived", "unpinned", "unarchived"]

    def sentence(self, names: Names) -> str:
        return f"{self.mark.capitalize()} {names.conversation(self.conversation_id)}."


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
    asked_title: str | None
    erased: bool


def valid_title(title: str) -> str:
    return one_line(title, "title", TITLE_CHARACTERS)


def default_title(number: int) -> str:
    return f"Conversation {number}"


def is_repeat(origin: Provenance | None, agent_id: str, request: Creation, title: str | None) -> bool:
    if origin and origin != Provenance(agent_id, request, title, erased=False):
        raise ConversationRequestConflict("This requestId was already used with other input. Send a new one.")
    return origin is not None


def mark(conversation: Conversation, pinned: bool | None, archived: bool | None) -> list[ConversationMarked]:
    ids = conversation.id, conversation.agent_id
    if pinned and not conversation.pinned:
        return [ConversationMarked(*ids, "pinned")]
    if archived and not conversation.archived:
        return [ConversationMarked(*ids, "archived")]
    if pinned is False and conversation.pinned:
        return [ConversationMarked(*ids, "unpinned")]
    if archived is False and conversation.archived:
        return [ConversationMarked(*ids, "unarchived")]
    return []


def needs_renaming(conversation: Conversation, title: str, expected_revision: int) -> bool:
    if expected_revision != conversation.title_revision:
        raise TitleConflict(
            f"The conversation is now called {conversation.title!r}, at title revision "
            f"{conversation.title_revision}. Rename it again if you still want to.",
            conversation=conversation,
        )
    return title != conversation.title
