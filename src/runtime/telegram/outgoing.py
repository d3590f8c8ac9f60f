"""What goes to a chat: plain text, so that no Agent's words act as markup, and files from their captured bytes."""

import asyncio
import re
from collections.abc import Iterator
from typing import Any

from aiogram import Bot
from aiogram.exceptions import TelegramRetryAfter
from aiogram.methods import SendDocument, SendMessage, TelegramMethod
from aiogram.types import BufferedInputFile, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions

from ...events.send import Send
from ...services.background import notices
from ...services.results import results
from ..background.sending import SendError
from .channel import Telegram
from .errors import FAILURES, failure_reason

TEXT_UNITS = 4096
SEND_SECONDS = 120
RATE_LIMITED_TRIES = 5

# With previews, Telegram would fetch any address that a reply names.
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


async def deliver(telegram: Telegram, bot: Bot, send: Send) -> None:
    store, chat_id = telegram.store, send.chat_id or 0
    if send.kind == "file":
        result, file = await store.read_in_thread(results.download, store.home, send.result_id or "")
        name = re.sub(r"[\x00-\x1f\x7f]", "_", result.name)  # it travels in a header
        with file:
            document = BufferedInputFile(await asyncio.to_thread(file.read), name)
        return await _call_api(bot, SendDocument(chat_id=chat_id, document=document))
    parts = list(split_text(await store.read_in_thread(notices.for_chat, store.home, telegram.site, send)))
    for number, part in enumerate(parts, 1):
        # Under the last part, so that nothing can be decided until all of it has arrived.
        buttons = _buttons(send.approval_id) if send.kind == "hold" and number == len(parts) else None
        await _call_api(
            bot, SendMessage(chat_id=chat_id, text=part, reply_markup=buttons, link_preview_options=_NO_PREVIEW)
        )
    return None


def split_text(text: str) -> Iterator[str]:
    """Pieces within Telegram's limit, which counts UTF-16 units. They end at a line's end where one is near."""
    while text:
        part = text[:TEXT_UNITS].encode("utf-16-le")[: 2 * TEXT_UNITS].decode("utf-16-le", "ignore")
        if len(part) < len(text) and (line_end := part.rfind("\n", len(part) // 2)) > 0:
            part = part[: line_end + 1]
        text = text[len(part) :]
        if part.strip():
            yield part


def _buttons(approval_id: str | None) -> InlineKeyboardMarkup:
    row = [
        InlineKeyboardButton(text=verb.title(), callback_data=f"{verb}:{approval_id}") for verb in ("approve", "deny")
    ]
    return InlineKeyboardMarkup(inline_keyboard=[row])


async def _call_api(bot: Bot, method: TelegramMethod[Any]) -> None:
    """Call the Bot API. Only a 429 is tried again, because only that says for certain that nothing was sent."""
    for _ in range(RATE_LIMITED_TRIES):
        try:
            await bot(method, request_timeout=SEND_SECONDS)
        except TelegramRetryAfter as error:
            await asyncio.sleep(error.retry_after)
        except FAILURES as error:
            raise SendError(failure_reason(error)) from None
        else:
            return
    raise SendError("Telegram kept asking turnlog to slow down.")
