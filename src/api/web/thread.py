"""A stretch of a conversation, ready to be shown. These functions read transcripts, so they run in a thread."""

from collections import deque
from contextlib import suppress
from typing import Literal, NamedTuple

from ...projections import approvals, results
from ...services.conversations import history
from ...services.results.results import former_branch
from ...storage import pi
from ...storage.database import Db
from ...storage.home import Home
from ...wire.conversations import Message
from ...wire.errors import ConversationUnavailable
from ...wire.results import Result

PAGE_MESSAGES = 50


class Card(NamedTuple):
    result_id: str
    state: Literal["Saved", "Deleted", "Held", "Not approved"]
    name: str = "A file"
    size: int | None = None
    approval_id: str | None = None


class Thread(NamedTuple):
    """`unavailable` is the cause, if the history cannot be read. `whole` means that it replaces what is shown."""

    messages: list[Message]
    arguments: dict[str, str]  # by tool call
    cards: dict[str, Card]  # by result
    has_more: bool = False
    whole: bool = True
    unavailable: str | None = None
    has_later: bool = False
    marked: str | None = None  # the id of the message that was asked for
    is_former: bool = False  # an Edit has left it behind


EMPTY = Thread([], {}, {})


def read(db: Db, home: Home, agent_id: str, conversation_id: str, before: str = "", after: str = "") -> Thread:
    try:
        shown = history.show(db, home, agent_id, conversation_id, PAGE_MESSAGES, before or None)
    except ConversationUnavailable as error:
        return EMPTY._replace(unavailable=error.details["cause"])
    ids = [message.id for message in shown.messages]
    messages = shown.messages[ids.index(after) + 1 :] if after in ids else shown.messages
    has_more = shown.has_more and after not in ids
    return Thread(messages, _arguments(shown.messages), _cards(db, messages), has_more, whole=after not in ids)


def source_of(db: Db, home: Home, result: Result) -> Thread:
    with suppress(ConversationUnavailable):
        if branch := former_branch(db, home, result):
            shown = branch[-PAGE_MESSAGES:]
            return Thread(shown, _arguments(branch), _cards(db, shown), has_later=True, is_former=True)
    return around(db, home, result.agent_id, result.session_id, result.id)


def around(db: Db, home: Home, agent_id: str, conversation_id: str, wanted: str) -> Thread:
    """The stretch that ends a little after a message, or after the delivery of a result. Else the last one."""
    later, before = deque[str](maxlen=PAGE_MESSAGES // 4), ""
    with suppress(ConversationUnavailable), history.opened(db, home, agent_id, conversation_id) as transcript:
        for message in filter(
            None, (pi.as_message(entry) for entry, _ in history.backwards(db, conversation_id, transcript))
        ):
            if wanted in (message.id, message.result and message.result.result_id):
                before = later[0] if len(later) == later.maxlen else ""
                break
            later.append(message.id)
    return read(db, home, agent_id, conversation_id, before)._replace(has_later=bool(before), marked=wanted)


def count_before(db: Db, home: Home, agent_id: str, conversation_id: str, message_id: str) -> int:
    return len(history.show(db, home, agent_id, conversation_id, None, message_id).messages)


def card(db: Db, result_id: str) -> Card:
    """A delivered file's card. Of a private file, it shows no more than its approval does."""
    if result := results.find(db, result_id):
        return Card(result_id, "Saved" if result.deleted_at is None else "Deleted", result.name, result.byte_length)
    if hold := approvals.of_result(db, result_id):
        file = results.get_even_if_private(db, result_id)
        return Card(
            result_id, "Held" if hold.status == "pending" else "Not approved", file.name, file.byte_length, hold.id
        )
    return Card(result_id, "Deleted")


def _arguments(messages: list[Message]) -> dict[str, str]:
    return {call.id: call.arguments for message in messages for call in message.tool_calls or ()}


def _cards(db: Db, messages: list[Message]) -> dict[str, Card]:
    return {message.result.result_id: card(db, message.result.result_id) for message in messages if message.result}
