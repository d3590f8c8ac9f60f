"""Pairing Telegram chats, and turning what they send into queued inputs, each once."""

import msgspec

from ...events.base import Value
from ...events.telegram import ChatPaired, ChatUnpaired, UpdateHandled, UpdateReceived
from ...projections import agents, telegram
from ...projections.telegram import OpenUpdate
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import Page
from ...wire.errors import NotFound, StorageUnavailable, TurnlogError
from ...wire.pairings import PairingList
from ...wire.runs import Input
from ..conversations.conversations import selected_or_first
from ..outbox import outbox
from ..runs import inputs
from ..runs.inputs import Submission


class Media(Value, frozen=True):
    file_id: str
    name: str
    size: int | None


class Content(Value, frozen=True):
    text: str
    media: Media | None = None


def pair(tx: Transaction, chat_id: int, agent_id: str) -> None:
    name = agents.get(tx.db, agent_id).profile.name
    if telegram.agent_of(tx.db, chat_id):
        unpair(tx, chat_id)
    tx.emit([ChatPaired(chat_id, agent_id)])
    outbox.request(
        tx, agent_id, chat_id, "text", f"This chat is now paired with {name}. Send text, photos or documents."
    )


def unpair(tx: Transaction, chat_id: int) -> None:
    if (agent_id := telegram.agent_of(tx.db, chat_id)) is None:
        raise NotFound(f"Chat {chat_id} is not paired. See `turnlog telegram list`.")
    for update in telegram.open_updates(tx.db):
        if update.chat_id == chat_id:
            _close(tx, update, None)
    outbox.give_up(tx, lambda send: send.chat_id == chat_id and send.status == "pending", outbox.UNPAIRED)
    tx.emit([ChatUnpaired(chat_id, agent_id)])


def unpair_all(tx: Transaction, agent_id: str | None = None) -> None:
    for pairing in telegram.pairings(tx.db, agent_id):
        unpair(tx, pairing.chat_id)


def page(db: Db, page: Page) -> PairingList:
    found = telegram.pairings(db)
    return PairingList(len(found), page.limit, page.offset, page.of(found))


def receive(tx: Transaction, update: str, chat_id: int, content: Content) -> None:
    """Bind a message to the selection as it is now. Its file may take long to fetch."""
    if (agent_id := telegram.agent_of(tx.db, chat_id)) and not telegram.was_received(tx.db, update):
        conversation_id, stored = selected_or_first(tx, agent_id), texts.put(tx.db, msgspec.json.encode(content))
        tx.emit([UpdateReceived(chat_id, agent_id, update, conversation_id, stored)])


def content_of(db: Db, update: OpenUpdate) -> Content:
    return msgspec.json.decode(texts.get(db, update.content) or b'{"text": ""}', type=Content)


def handle(tx: Transaction, update: OpenUpdate, given: Input | str) -> None:
    """Queue a received message. `given` is its input, or the reason why there is none; the chat hears of a refusal."""
    if update not in telegram.open_updates(tx.db):
        return
    if isinstance(given, Input):
        request = Submission("telegram", given, conversation_id=update.conversation_id, cause_id=str(update.chat_id))
        try:
            with tx.attempt():
                _close(tx, update, inputs.admit(tx, update.agent_id, request)[0].id)
            return
        except StorageUnavailable:
            raise  # it may pass, so the whole command is tried again
        except TurnlogError as error:
            given = str(error)
    _close(tx, update, None)
    outbox.request(tx, update.agent_id, update.chat_id, "text", f"Your message was not passed on. {given}")


def _close(tx: Transaction, update: OpenUpdate, run_id: str | None) -> None:
    tx.emit([UpdateHandled(update.chat_id, update.agent_id, update.id, run_id)])
