"""A whole history as a reply. It is written to a temporary file in a thread, so memory does not follow its length."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

from ...projections import conversations, selections
from ...storage import disk
from ...storage.database import Db
from ...storage.home import Home
from ...wire.conversations import Head, History, SelectedMessages
from ...wire.errors import ConversationUnavailable
from ...wire.lines import json_line
from ...wire.long_replies import json_pieces
from . import history


def spooled(home: Home, reply: object, messages: Callable[[], Iterable[object]] | None = None) -> IO[bytes]:
    """The JSON of a reply, with what `messages` gives in the place of its empty list."""
    if messages is None:
        return BytesIO(json_line(reply))
    return disk.spooled_if_room(home.staging, lambda: json_pieces(reply, messages(), in_lines=True))


def without_messages(db: Db, agent_id: str, conversation_id: str) -> History:
    return History(conversations.get(db, agent_id, conversation_id), selections.get(db, agent_id), [], has_more=False)


def show(
    db: Db, home: Home, agent_id: str, conversation_id: str, before: str | None, shown: Callable[[Any], Any]
) -> IO[bytes]:
    """`shown` cuts a reply, or a list of messages, down to what the caller may see."""

    def messages() -> Iterator[object]:
        for message in history.all_messages(db, home, agent_id, conversation_id, before):
            yield from shown([message])

    return spooled(home, shown(without_messages(db, agent_id, conversation_id)), messages)


def selected(db: Db, home: Home, agent_id: str) -> IO[bytes]:
    head = history.head(db, home, agent_id)
    reply = SelectedMessages([], head.selection, head)
    if not (conversation_id := head.selection.conversation_id):
        return spooled(home, reply)
    with suppress(ConversationUnavailable):
        return spooled(home, reply, lambda: history.all_messages(db, home, agent_id, conversation_id))
    return spooled(home, SelectedMessages([], head.selection, Head(head.selection, 0, unavailable=True)))
