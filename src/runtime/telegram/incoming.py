"""What chats send: pairing codes, messages and button presses. Strangers get no answer and leave no trace."""

import asyncio
import re
from contextlib import aclosing, suppress
from typing import Any

from aiogram import Bot
from aiogram.exceptions import TelegramBadRequest
from aiogram.types import CallbackQuery, Update

from ...events.telegram import UpdateHandled, UpdateReceived, chat_actor
from ...formats.media import mime_type
from ...projections import approvals as approval_view
from ...projections import telegram as chat_view
from ...projections.telegram import OpenUpdate
from ...services.approvals import approvals
from ...services.background import telegram as chats
from ...services.background.telegram import Media
from ...services.lifecycle import sweep
from ...wire.errors import NotFound, StorageUnavailable, TooLarge, TurnlogError
from ...wire.limits import ATTACHMENT_BYTES, MIB, size_text
from ...wire.runs import Attachment, Input
from ..text import well_formed
from . import reading
from .channel import Telegram
from .errors import FAILURES, failure_reason

ALBUM_SECONDS = 1.5  # nothing marks an album's last part, so it ends when no other follows for this long
DOWNLOAD_BYTES = 20 * MIB
DOWNLOAD_SECONDS = 300
DOWNLOAD_TRIES = 3
_TOO_LARGE = "Telegram lets a bot fetch files of up to 20 MB. Send a smaller one."
_TOO_LARGE_TOGETHER = f"One message's files can have {size_text(ATTACHMENT_BYTES)} together. Send it by itself."
_UNREAD_KIND = "Only text, photos and documents can be passed on."
_COMMAND = re.compile(r"/(?:start|pair)\b\s*", re.IGNORECASE)


async def handle_update(telegram: Telegram, bot: Bot, raw: dict[str, Any]) -> None:
    """Act on one update. Once this returns, it may be confirmed."""
    whole = raw.get("message", {})
    known = {name: value for name, value in whole.items() if name in reading.READ_FIELDS}
    update = Update.model_validate(raw | {"message": known or None})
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
        key, content = f"{bot.id}:{chat_id}:{message.message_id}", reading.content_of(message, whole)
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


async def _queue_message(telegram: Telegram, bot: Bot, first: OpenUpdate) -> None:
    """Pass on what can be read of a message or an album, and tell the chat what could not."""
    store = telegram.store
    updates = await _whole_album(telegram, first) if chats.content_of(store.db, first).album else [first]
    parts = [chats.content_of(store.db, update) for update in updates]
    files: list[Attachment] = []
    unread = [(part.unread, _UNREAD_KIND) for part in parts if part.unread]
    for media in (part.media for part in parts if part.media):
        try:
            file = await _fetch_attachment(telegram, bot, media)
            if sum(len(each.data) for each in (*files, file)) > ATTACHMENT_BYTES:
                raise TooLarge(_TOO_LARGE_TOGETHER)
            files.append(file)
        except TurnlogError as error:
            unread.append((f"file {media.name}", str(error)))
        except Exception as error:
            unread.append((f"file {media.name}", f"It could not be fetched. {failure_reason(error)}"))
    problems = [f"The {what} was not read. {why}" for what, why in dict.fromkeys(unread)]
    given: Input | None = None
    try:
        given = reading.as_input(parts, files, [what for what, _ in unread])
    except TurnlogError as error:
        problems.append(str(error))
    await store.write_patiently(chat_actor(first.chat_id), chats.handle, updates, given, problems)


async def _whole_album(telegram: Telegram, first: OpenUpdate) -> list[OpenUpdate]:
    """Silence counts only while Telegram answers: after a restart or an outage, it may still hold the rest."""
    while True:
        await telegram.reachable.wait()
        parts = chats.album_of(telegram.store.db, first)
        await asyncio.sleep(ALBUM_SECONDS)
        if telegram.reachable.is_set() and parts == chats.album_of(telegram.store.db, first):
            return parts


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
