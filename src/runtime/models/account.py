"""What stands around each request to a provider: the daily limit before it, and its count after it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...events.base import SYSTEM, agent_actor
from ...events.usage import Charge, Purpose, UsageRecorded, plausible_tokens
from ...services.store import Store
from ...services.usage import spending
from ...wire.errors import Stopping, Superseded
from ..detached import spawn
from ..failure import RunFailed
from ..loading import first_in_thread
from .pricing import priced

if TYPE_CHECKING:
    from pydantic_ai.models import StreamedResponse

RECORD_WAIT_SECONDS = 15


@dataclass(frozen=True)
class Account:
    """Whom a request is charged to, and for what work."""

    store: Store
    agent_id: str
    purpose: Purpose
    run_id: str | None = None

    async def require_allowance(self) -> None:
        now = self.store.clock()
        if reached := self.store.read(spending.limit_reached, self.agent_id, now):
            await self.store.write(SYSTEM, spending.announce_if_spent, self.agent_id)
            raise RunFailed(spending.reason(reached, now))

    @asynccontextmanager
    async def counting(self, model: str, stream: "StreamedResponse") -> AsyncIterator[None]:
        """Record what the provider has counted, however the block ends: a failed reply is billed too."""
        try:
            yield
        finally:
            used = stream.usage
            counts = (used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens)
            charge = Charge(model, *(plausible_tokens(int(count or 0)) for count in counts))
            if charge.input_tokens or charge.output_tokens:
                # A task of its own, so that neither a cancel nor a full disk loses the count.
                task = spawn(self._record(charge, stream.provider_url or ""))
                await asyncio.wait([task], timeout=RECORD_WAIT_SECONDS)

    async def _record(self, charge: Charge, url: str) -> None:
        charge = await first_in_thread((charge.model, url), priced, charge, self.store.clock(), url)
        used = UsageRecorded(self.agent_id, self.run_id, self.purpose, charge)
        with suppress(Stopping, Superseded):
            await self.store.write_patiently(agent_actor(self.agent_id), spending.record, used)
