"""The polling loop. aiogram's own confirms an update before it is handled; this one commits it first."""

import asyncio
import logging
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
from aiogram.exceptions import TelegramRetryAfter
from aiogram.methods import GetUpdates
from aiogram.utils.token import TokenValidationError

from ...host.loopback import is_loopback
from ..background.sending import keep_sending
from . import incoming, outgoing
from .channel import Telegram
from .errors import FAILURES, failure_reason

POLL_SECONDS = 25
SHORTEST_POLL_SECONDS = 1  # a server that does not hold the request must not be asked in a tight loop
LONGEST_PAUSE_SECONDS = 30

logger = logging.getLogger(__name__)


class _GetRawUpdates(GetUpdates):
    """aiogram would refuse them all, for ever, if one held something newer than it knows."""

    __returning__ = list[dict[str, Any]]


async def run(telegram: Telegram) -> None:
    settings = telegram.store.home.settings
    api = TelegramAPIServer.from_base(settings.telegram_api) if settings.telegram_api else PRODUCTION
    try:
        bot = Bot(settings.telegram_token or "", await asyncio.to_thread(AiohttpSession, _proxy(api.base), api=api))
    except TokenValidationError:
        telegram.report("TURNLOG_TELEGRAM_TOKEN is not a bot token. Copy it from @BotFather again.")
        return
    except ValueError:
        telegram.report(
            "For Telegram, the proxy in the daemon's environment must be http:// or socks5://, with a port."
        )
        return
    deliver = partial(outgoing.deliver, telegram, bot)
    async with bot, asyncio.TaskGroup() as tasks:
        tasks.create_task(keep_sending(telegram.store, deliver, to_chat=True, reachable=telegram.reachable))
        tasks.create_task(incoming.keep_queueing(telegram, bot))
        await _poll(telegram, bot)


def _proxy(url: str) -> str | None:
    """aiogram does not look at the environment."""
    proxies, address = getproxies(), urlsplit(url)
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or is_loopback(url) or proxy_bypass(address.netloc):
        return None
    return proxy.replace("socks5h://", "socks5://") if "://" in proxy else f"http://{proxy}"


async def _poll(telegram: Telegram, bot: Bot) -> None:
    offset, pause, clock = None, 0.0, asyncio.get_running_loop().time
    while True:
        began, seconds = clock(), 0 if telegram.problem else POLL_SECONDS  # learn at once that it works again
        try:
            asking = _GetRawUpdates(offset=offset, timeout=seconds, allowed_updates=["message", "callback_query"])
            updates: list[Any] = await bot(asking, request_timeout=seconds + 10)
            telegram.report(None)
            for update in updates:
                await incoming.handle_update(telegram, bot, update)
                offset = update["update_id"] + 1
            pause = 0
            if seconds and not updates:
                await asyncio.sleep(began + SHORTEST_POLL_SECONDS - clock())
        except Exception as error:
            if not isinstance(error, FAILURES):
                logger.error("Polling Telegram failed: %s", failure_reason(error))
            telegram.report(failure_reason(error))
            pause = min(max(2 * pause, 0.5), LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(error.retry_after if isinstance(error, TelegramRetryAfter) else pause)
