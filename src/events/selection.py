"""An Agent's selection: the conversation that its chat goes to."""

from ..wire.conversations import Selection
from ..wire.errors import ConversationConflict
from .base import Event, Id
from .names import Names


class SelectionChanged(Event, frozen=True):
    """An Agent's chat now goes to another conversation."""

    type = "selection.changed"
    agent_id: Id
    conversation_id: Id | None
    revision: int

    def sentence(self, names: Names) -> str:
        selected = names.conversation(self.conversation_id) if self.conversation_id else "no conversation"
        return f"Selected {selected} for {names.agent(self.agent_id)}."

    @property
    def stream(self) -> str:
        return f"selection:{self.agent_id}"


def require(current: Selection, expected: Selection) -> None:
    if expected != current:
        raise ConversationConflict(
            "Another conversation was selected since you last looked, so nothing was done. "
            "Check the selected conversation, then try again.",
            selection=current,
        )


def select(agent_id: str, current: Selection, conversation_id: str | None) -> list[Event]:
    return [SelectionChanged(agent_id, conversation_id, current.revision + 1)]
