"""Failures of the Bot API, in words that are safe to keep. Its addresses hold the token."""

from aiogram.exceptions import AiogramError, TelegramConflictError, TelegramNetworkError, TelegramUnauthorizedError
from aiohttp import ClientError, ClientResponseError
from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError

from ..text import cut_end, without_secrets

FAILURES = (AiogramError, ClientError, TimeoutError, ProxyConnectionError, ProxyError, ProxyTimeoutError)


def failure_reason(error: Exception) -> str:
    match error:
        case TelegramConflictError():
            return "Another program is polling this bot, or it has a webhook. Stop that, or give turnlog its own bot."
        case TelegramUnauthorizedError():
            return "Telegram does not accept TURNLOG_TELEGRAM_TOKEN. Copy it from @BotFather again."
        case ClientResponseError():
            return f"Telegram answered HTTP {error.status}."
        case ProxyConnectionError() | ProxyError() | ProxyTimeoutError():
            return "Telegram could not be reached through the proxy in the daemon's environment."
        case TelegramNetworkError() | ClientError() | TimeoutError():
            return "Telegram could not be reached, or did not answer."
    return cut_end(without_secrets(f"Telegram failed: {getattr(error, 'message', type(error).__name__)}"), 300)
