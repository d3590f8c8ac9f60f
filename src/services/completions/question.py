"""A Chat Completions request, split into the history that it carries and the input that is new."""

import hashlib
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

import msgspec

from ...projections.completions import Mark
from ...wire.completions import CompletionRequest
from ...wire.errors import InvalidRequest, TooLarge
from ...wire.limits import MESSAGE_BYTES, size_text
from ...wire.recordings import ChatMessage
from . import parts

SIZE_STEP_CHARACTERS = 16  # a size stays in the log, and must not tell "yes" from "no"

_SYSTEM = ("system", "developer")


class Sender(NamedTuple):
    actor: str
    user_id: str | None
    key: str | None
    idempotency_key: str | None
    is_retry: bool


class Question:
    def __init__(self, agent_id: str, sender: Sender, request: CompletionRequest) -> None:
        self.agent_id, self.sender = agent_id, sender
        self.history = _history_of(request.messages)
        new = request.messages[len(self.history) :]
        if not (said := [message for message in new if message.role == "user"]):
            raise InvalidRequest("The messages must end with a user's. An Agent goes on from no other.")
        self.input = parts.as_input(said)
        self.system = "\n\n".join(parts.content_of(one)[0] for one in request.messages if one.role in _SYSTEM).strip()
        if len(self.system.encode()) > MESSAGE_BYTES:
            raise TooLarge(f"The system messages are over {size_text(MESSAGE_BYTES)} together. Send less.")
        self._hash, self._characters = hashlib.sha256(msgspec.json.encode((request.user or None, sender.key))), 0
        self._take_in(self.history)
        self.history_mark = self._mark()
        self._take_in(new)
        self.request_mark = self._mark(msgspec.json.encode(sender.idempotency_key))

    def mark_with(self, answer: str) -> Mark:
        """The `history_mark` of the request that goes on from this answer."""
        return self._mark(*_encoded(ChatMessage("assistant", answer)))

    def _take_in(self, messages: Iterable[ChatMessage]) -> None:
        for encoded, characters in map(_encoded, messages):
            self._hash.update(encoded)
            self._characters += characters

    def _mark(self, more: bytes = b"", characters: int = 0) -> Mark:
        (extended := self._hash.copy()).update(more)
        return Mark(extended.digest(), (self._characters + characters) // SIZE_STEP_CHARACTERS)


def _history_of(messages: list[ChatMessage]) -> list[ChatMessage]:
    """All up to the last answer or, where there is none, the system messages that open the request."""
    answers = [place for place, message in enumerate(messages) if message.role in ("assistant", "tool")]
    return messages[: answers[-1] + 1] if answers else list(takewhile(lambda one: one.role in _SYSTEM, messages))


def _encoded(message: ChatMessage) -> tuple[bytes, int]:
    text, others = parts.content_of(message)
    said = (message.role, text, others, message.tool_calls or None, message.tool_call_id)
    return msgspec.json.encode(said, order="sorted"), len(text)
