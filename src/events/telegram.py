"""A Telegram chat: its pairing, and what it has sent."""

from .base import Event, Id, TextId


class ChatEvent(Event, frozen=True):
    chat_id: int
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"telegram:{self.chat_id}"


class ChatPaired(ChatEvent, frozen=True):
    """A chat now talks to this Agent, and decides its holds."""

    type = "telegram.paired"


class ChatUnpaired(ChatEvent, frozen=True):
    """A chat is a stranger again."""

    type = "telegram.unpaired"


class UpdateReceived(ChatEvent, frozen=True):
    """A chat's message was bound to its conversation, before its file was fetched."""

    type = "telegram.received"
    update_id: Id
    conversation_id: Id
    content: TextId


class UpdateHandled(ChatEvent, frozen=True):
    """A chat's message became a run, or was refused."""

    type = "telegram.handled"
    update_id: Id
    run_id: Id | None


def chat_actor(chat_id: int) -> str:
    return f"telegram:{chat_id}"
