"""What chats send: pairing codes, messages and button presses. Strangers get no answer and leave no trace."""

import asyncio
import re
from contextlib import aclosing, suppress
from typing import Any

from aiogram import Bot
from aiogram.exceptions import TelegramBadRequest
from aiogram.types import CallbackQuery, Message, Update

from ...events.telegram import UpdateHandled, UpdateReceived, chat_actor
from ...projections import approvals as approval_view
from ...projections import telegram as chat_view
from ...projections.telegram import OpenUpdate
from ...services.approvals import approvals
from ...services.background import telegram as chats
from ...services.background.telegram import Content, Media
from ...services.lifecycle import sweep
from ...wire.errors import NotFound, StorageUnavailable, TooLarge, TurnlogError
from ...wire.limits import FILE_NAME_BYTES, MIB
from ...wire.media import mime_type
from ...wire.runs import Attachment, Input
from ..text import cut_middle, well_formed
from .channel import Telegram
from .errors import FAILURES, failure_reason

DOWNLOAD_BYTES = 20 * MIB
DOWNLOAD_SECONDS = 300
DOWNLOAD_TRIES = 3
_TOO_LARGE = "Telegram lets a bot fetch files of up to 20 MB. Send a smaller one."
_READ_FIELDS = ("message_id", "date", "chat", "text", "caption", "document", "photo")
_COMMAND = re.compile(r"/(?:start|pair)\b\s*", re.IGNORECASE)


async def handle_update(telegram: Telegram, bot: Bot, raw: dict[str, Any]) -> None:
    """Act on one update. Once this returns, it may be confirmed."""
    if "message" in raw:
        raw = raw | {"message": {name: value for name, value in raw["message"].items() if name in _READ_FIELDS}}
    update = Update.model_validate(raw)
    if update.callback_query:
        return await _decide(telegram, bot, update.callback_query)
    store, message = telegram.store, update.message
    if message is None or message.chat.type != "private":  # in a group, anybody could decide a hold
        return None
    chat_id, text = message.chat.id, well_formed(message.text or message.caption or "")
    if agent_id := telegram.codes.redeem(_COMMAND.sub("", text, 1).strip()):
        with suppress(NotFound):
            await store.write_patiently(chat_actor(chat_id), chats.pair, chat_id, agent_id)
    elif chat_view.agent_of(store.db, chat_id) and not _COMMAND.match(text):
        # By the chat's own message number: Telegram may start its update numbers again.
        key, content = f"{bot.id}:{chat_id}:{message.message_id}", Content(text, _media(message))
        await store.write_patiently(chat_actor(chat_id), chats.receive, key, chat_id, content)
    return None


async def keep_queueing(telegram: Telegram, bot: Bot) -> None:
    """Each chat's messages go on in their order. A slow download holds up only its own chat."""
    store = telegram.store
    working: dict[int, str] = {}
    with store.watching((UpdateReceived, UpdateHandled)) as changed:
        async with asyncio.TaskGroup() as tasks:
            while True:
                changed.clear()
                first = {update.chat_id: update for update in reversed(chat_view.open_updates(store.db))}
                for chat_id, update in first.items():
                    if working.get(chat_id) != update.id:
                        working[chat_id] = update.id
                        tasks.create_task(_queue_message(telegram, bot, update))
                await changed.wait()


async def _queue_message(telegram: Telegram, bot: Bot, update: OpenUpdate) -> None:
    content = chats.content_of(telegram.store.db, update)
    given: Input | str = "Only text, photos and documents can be passed on."
    try:
        if content.media:
            given = Input(content.text, (await _fetch_attachment(telegram, bot, content.media),))
        elif content.text:
            given = Input(content.text)
    except TurnlogError as error:
        given = str(error)
    except Exception as error:
        given = f"Its file could not be fetched. {failure_reason(error)}"
    await telegram.store.write_patiently(chat_actor(update.chat_id), chats.handle, update, given)


async def _fetch_attachment(telegram: Telegram, bot: Bot, media: Media) -> Attachment:
    if (media.size or 0) > DOWNLOAD_BYTES:
        raise TooLarge(_TOO_LARGE)
    for pause in range(1, DOWNLOAD_TRIES):
        await telegram.reachable.wait()
        with suppress(*FAILURES):
            return await _download(bot, media)
        await asyncio.sleep(pause)
    return await _download(bot, media)


async def _download(bot: Bot, media: Media) -> Attachment:
    try:
        file = await bot.get_file(media.file_id)
    except TelegramBadRequest as error:
        if "file is too big" in error.message:  # a message need not state its file's size
            raise TooLarge(_TOO_LARGE) from None
        raise
    url, data = bot.session.api.file_url(bot.token, file.file_path or ""), bytearray()
    async with aclosing(bot.session.stream_content(url, timeout=DOWNLOAD_SECONDS)) as chunks:
        async for chunk in chunks:
            data += chunk
            if len(data) > DOWNLOAD_BYTES:
                raise TooLarge(_TOO_LARGE)
    return Attachment(media.name, mime_type(media.name), bytes(data))


def _media(message: Message) -> Media | None:
    if document := message.document:
        name = re.sub(r"[/\\\x00-\x1f\x7f-\x9f]", "_", well_formed(document.file_name or "")).strip(". ") or "document"
        return Media(document.file_id, cut_middle(name, FILE_NAME_BYTES), document.file_size)
    if message.photo:
        largest = max(message.photo, key=lambda size: size.width * size.height)
        return Media(largest.file_id, "photo.jpg", largest.file_size)
    return None


async def _decide(telegram: Telegram, bot: Bot, press: CallbackQuery) -> None:
    store, (verb, _, approval_id) = telegram.store, well_formed(press.data or "").partition(":")
    chat_id = press.message.chat.id if press.message else 0
    if (agent_id := chat_view.agent_of(store.db, chat_id)) is None or verb not in ("approve", "deny"):
        return
    try:
        if approval_view.get(store.db, approval_id).agent_id != agent_id:
            return
        await sweep.if_due(store)
        if verb == "approve":
            await approvals.approve(store, chat_actor(chat_id), approval_id, None)
        else:
            await store.write(chat_actor(chat_id), approvals.deny, approval_id, None)
        outcome = "Approved." if verb == "approve" else "Denied."
    except StorageUnavailable:
        raise  # left unconfirmed, the press comes again
    except TurnlogError as error:
        outcome = str(error)
    with suppress(*FAILURES):
        await bot.answer_callback_query(press.id, outcome[:200], request_timeout=5)
