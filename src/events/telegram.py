"""A Telegram chat: its pairing, and what it has sent."""

from ..formats.phrases import short
from .base import Event, Id, TextId
from .names import Names


class ChatEvent(Event, frozen=True):
    chat_id: int
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"telegram:{self.chat_id}"


class ChatPaired(ChatEvent, frozen=True):
    """A chat now talks to this Agent, and decides its holds."""

    type = "telegram.paired"

    def sentence(self, names: Names) -> str:
        return f"Paired Telegram chat {self.chat_id} with {names.agent(self.agent_id)}."


class ChatUnpaired(ChatEvent, frozen=True):
    """A chat is a stranger again."""

    type = "telegram.unpaired"

    def sentence(self, names: Names) -> str:
        return f"Unpaired Telegram chat {self.chat_id} from {names.agent(self.agent_id)}."


class UpdateReceived(ChatEvent, frozen=True):
    """A chat's message was bound to its conversation, before its file was fetched."""

    type = "telegram.received"
    update_id: Id
    conversation_id: Id
    content: TextId

    def sentence(self, names: Names) -> str:
        return f"Bound a Telegram message to {names.conversation(self.conversation_id)}."


class UpdateHandled(ChatEvent, frozen=True):
    """A chat's message became a run, or was refused."""

    type = "telegram.handled"
    update_id: Id
    run_id: Id | None

    def sentence(self, names: Names) -> str:
        outcome = f"as run {short(self.run_id)}" if self.run_id else "without a run"
        return f"Handled a Telegram message for {names.agent(self.agent_id)}, {outcome}."


def chat_actor(chat_id: int) -> str:
    return f"telegram:{chat_id}"
