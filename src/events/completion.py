"""A run that was asked for through Chat Completions, whose client repeats the whole history in each request."""

from .base import TextId, Value
from .names import Names
from .run import RunEvent


class HistoryMark(Value, frozen=True):
    """Recognises a list of messages. Their hash is erasable text, so the log keeps only their rough size."""

    digest: TextId
    size: int


class CompletionAsked(RunEvent, frozen=True):
    """A run came through `/v1`. `mark` recognises a retry, and `system` has its system messages."""

    type = "completion.asked"
    mark: HistoryMark
    system: TextId | None

    def sentence(self, names: Names) -> str:
        return f"Asked for a chat completion in {names.conversation(self.conversation_id)}."


class CompletionAnswered(RunEvent, frozen=True):
    """Its client was given the end. `mark` recognises the history that it now has, and is null after a failure."""

    type = "completion.answered"
    mark: HistoryMark | None

    def sentence(self, names: Names) -> str:
        end = "answer" if self.mark else "failure"
        return f"Got the {end} of a chat completion in {names.conversation(self.conversation_id)}."
