"""Telegram as the rest of the daemon sees it. aiogram is optional and slow to import, so it is not imported here."""

import asyncio

from ...services.store import Store
from ...wire.errors import TelegramUnconfigured
from ...wire.pairings import PairingCode
from ..access.codes import OneTimeCodes
from ..extras import missing_extra_message
from ..loading import import_in_thread

PAIRING_SECONDS = 10 * 60


class Telegram:
    def __init__(self, store: Store, site: str) -> None:
        self.store, self.site = store, site
        self.codes = OneTimeCodes(store.clock, PAIRING_SECONDS, random_bytes=6)
        self.problem: str | None = "Connecting."
        self.reachable = asyncio.Event()

    def pairing_code(self, agent_id: str) -> PairingCode:
        if not self.store.home.settings.telegram_token:
            raise TelegramUnconfigured("Start the daemon with your bot's token in TURNLOG_TELEGRAM_TOKEN first.")
        return PairingCode(*self.codes.issue(agent_id))

    def report(self, problem: str | None) -> None:
        self.problem = problem
        (self.reachable.clear if problem else self.reachable.set)()

    async def run(self) -> None:
        try:
            bot = await import_in_thread(".bot", __package__)
        except ImportError:
            self.report(missing_extra_message("telegram"))
        else:
            await bot.run(self)
