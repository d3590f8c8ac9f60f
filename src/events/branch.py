"""Going back to a branch that an edit left behind."""

from .conversation import ConversationTruncated
from .names import Names


class ConversationSwitched(ConversationTruncated, frozen=True):
    """A conversation goes on from the end of another of its branches, whose newest summary starts at `summaryAt`."""

    type = "conversation.switched"

    def sentence(self, names: Names) -> str:
        return f"Switched {names.conversation(self.conversation_id)} to another of its branches."
