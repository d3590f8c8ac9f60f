from typing import Annotated, Literal
from uuid import UUID

from msgspec import UNSET, Meta, UnsetType, field

from .base import Body, Count, Deleted, Listing, Wire
from .limits import PAGE_MAX
from .removals import Copies

SourceName = Annotated[str, Meta(min_length=1, max_length=64, description="A source's id or name")]
Key = Annotated[str, Meta(min_length=1, max_length=256, description="An application's own name, compared exactly")]
ExportFormat = Literal["pi", "md", "json", "native"]
Shown = Literal["all", "current", "pinned", "archived"]
Ids = Annotated[list[str], Meta(min_length=1, max_length=PAGE_MAX)]
Role = Literal["system", "user", "assistant", "tool"]


class Conversation(Wire, frozen=True):
    """In a list it also has `preview`, the start of its first message.

    An imported one has its file's format and its project's `folder`. A subagent's has a `parentId`, and one that holds
    the rest of a long session a `continuesId`.
    """

    id: str
    agent_id: str
    title: str
    title_revision: int
    created_at: int
    updated_at: int
    source_id: str | None = None
    preview: str | UnsetType = UNSET
    key: str | None = None
    user_id: str | None = None
    imported_from: str | None = None
    folder: str | None = None
    parent_id: str | None = None
    continues_id: str | None = None
    pinned: bool = False
    archived: bool = False


class Selection(Wire, frozen=True):
    """The conversation that an Agent's chat goes to. Every change raises the revision."""

    conversation_id: str | None
    revision: int


class ExpectedSelection(Body, frozen=True):
    conversation_id: UUID | None
    revision: Count

    def as_selection(self) -> Selection:
        return Selection(str(self.conversation_id) if self.conversation_id else None, self.revision)


class ToolCall(Wire, frozen=True):
    id: str
    name: str
    arguments: str


class ResultReference(Wire, frozen=True):
    result_id: str


class Message(Wire, frozen=True, omit_defaults=True):
    role: Role
    content: str
    id: str
    at: int
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    result: ResultReference | None = None
    is_error: bool = False

    @property
    def is_words(self) -> bool:
        """Whether the user or the assistant says something in it."""
        return self.role == "user" or (self.role == "assistant" and bool(self.content))


class NewConversation(Body, frozen=True):
    request_id: UUID
    expected_selection: ExpectedSelection
    title: str | None = None
    source_id: SourceName | None = None


class Rename(Body, frozen=True):
    title: str
    expected_title_revision: Count


class Marks(Body, frozen=True):
    """Setting one of `pinned` and `archived` takes the other away."""

    ids: Ids
    pinned: bool | None = None
    archived: bool | None = None


class Marked(Wire, frozen=True):
    conversations: list[Conversation]


class ConversationReply(Wire, frozen=True):
    conversation: Conversation


class ConversationAndSelection(ConversationReply, frozen=True):
    selection: Selection


class History(ConversationAndSelection, frozen=True):
    messages: list[Message]
    has_more: bool


class ConversationList(Listing, frozen=True):
    conversations: list[Conversation]
    selection: Selection


class Head(Wire, frozen=True):
    selection: Selection
    size: int
    unavailable: bool


class SelectedMessages(Wire, frozen=True):
    messages: list[Message]
    selection: Selection
    head: Head


class Select(Body, frozen=True):
    expected_selection: ExpectedSelection


class Fork(Body, frozen=True):
    """`messageId` is the last message to copy."""

    request_id: UUID
    expected_selection: ExpectedSelection
    message_id: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    title: str | None = None


class Clear(Body, frozen=True):
    """`uploads` and `results` erase those of the cleared runs too."""

    confirm: bool = False
    uploads: bool = False
    results: bool = False


class Erase(Body, frozen=True):
    """`uploads` and `results` erase those of these conversations too."""

    ids: Ids
    uploads: bool = False
    results: bool = False


class Purged(Deleted, frozen=True):
    """`gone` and `stays` are lines for people. `left` is what still holds a copy."""

    gone: list[str] = field(default_factory=list)
    stays: list[str] = field(default_factory=list)
    left: Copies = Copies()


class Cleared(Wire, frozen=True):
    """`gone` and `stays` are lines for people. `left` is what still holds a copy."""

    deleted_runs: int
    gone: list[str] = field(default_factory=list)
    stays: list[str] = field(default_factory=list)
    left: Copies = Copies()
