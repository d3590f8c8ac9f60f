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
    """One message. `unread` names what it holds that cannot be passed on, such as a video."""

    text: str
    media: Media | None = None
    album: str | None = None
    quoted: str | None = None
    unread: str | None = None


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


def album_of(db: Db, first: OpenUpdate) -> list[OpenUpdate]:
    """An album's first message, and those of its others that have come so far."""
    album = content_of(db, first).album
    others = (update for update in telegram.open_updates(db) if update.chat_id == first.chat_id and update != first)
    return [first, *(update for update in others if album and content_of(db, update).album == album)]


def handle(tx: Transaction, updates: list[OpenUpdate], given: Input | None, problems: list[str]) -> None:
    """Queue a message, or an album's messages, as one input. The chat hears of the problems and of a refusal."""
    first, run_id = updates[0], None
    if first not in telegram.open_updates(tx.db):
        return
    if given:
        request = Submission("telegram", given, conversation_id=first.conversation_id, cause_id=str(first.chat_id))
        try:
            with tx.attempt():
                run_id = inputs.admit(tx, first.agent_id, request)[0].id
        except StorageUnavailable:
            raise  # it may pass, so the whole command is tried again
        except TurnlogError as error:
            problems = [*problems, str(error)]
    for update in updates:
        _close(tx, update, run_id)
    if problems or not run_id:
        answer = [*problems, "The rest was passed on."] if run_id else ["Your message was not passed on.", *problems]
        outbox.request(tx, first.agent_id, first.chat_id, "text", " ".join(answer))


def _close(tx: Transaction, update: OpenUpdate, run_id: str | None) -> None:
    tx.emit([UpdateHandled(update.chat_id, update.agent_id, update.id, run_id)])
