"""Conversations that come from another program's session files."""

from ..formats.phrases import counted
from .base import Event, Id, Name, Sha256, Span, TextId, Value
from .conversation import ConversationEvent
from .names import Names
from .usage import Charge


class Session(Value, frozen=True):
    """What tells a file from others. `opening` is the hash of its id and first message, and null if it has none."""

    format: Name
    id: Sha256
    parent_id: Sha256 | None
    opening: Sha256 | None


class Request(Value, frozen=True):
    """A request to a model. Of those that an Agent has with one `key`, only the largest counts."""

    key: Sha256
    at: int
    charge: Charge


class ImportBegun(ConversationEvent, frozen=True):
    """A new conversation holds a session file. A long file takes several, which have the same `firstId`."""

    type = "conversation.import_begun"
    session: Session
    first_id: Id
    continues_id: Id | None
    folder_id: TextId | None
    began_at: int | None

    def sentence(self, names: Names) -> str:
        what = f"the rest of {names.conversation(self.continues_id)}" if self.continues_id else "a session file"
        return f"Began to import {what} as {names.conversation(self.conversation_id)}."


class ConversationImported(ConversationEvent, frozen=True):
    """A session file's bytes from `start` up to `end` were kept as the text `nativeId`, and `spans` were appended.

    `placeId` is the text from which the next import goes on. `stamp` names the file if this was its end.
    """

    type = "conversation.imported"
    start: int
    end: int
    native_id: TextId
    place_id: TextId
    spans: tuple[Span, ...]
    summary_at: int | None
    last_at: int | None
    requests: tuple[Request, ...]
    stamp: Sha256 | None

    def sentence(self, names: Names) -> str:
        size = counted(self.end - self.start, "byte")
        return f"Imported {size} of a session file into {names.conversation(self.conversation_id)}."


class SessionFileSeen(Event, frozen=True):
    """A session file had nothing new. While it has this `stamp`, it is not read again."""

    type = "import.file_seen"
    agent_id: Id
    stamp: Sha256
    conversation_id: Id | None

    @property
    def stream(self) -> str:
        return f"imports:{self.agent_id}"

    def sentence(self, names: Names) -> str:
        return f"Found nothing new for {names.agent(self.agent_id)} in a session file."
