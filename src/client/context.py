"""The client's methods for what a run is given."""

from ..wire.context import Compacted, RunContext, Truncated
from ..wire.conversations import Selection
from .agent_base import AgentBase
from .http import without_none


class ContextMethods(AgentBase):
    async def context(self) -> RunContext:
        """What the next chat message would be sent with."""
        return await self._http.call(RunContext, "GET", f"{self._path}/chat/context")

    async def compact(
        self, *, custom_instructions: str | None = None, expected_selection: Selection | None = None
    ) -> Compacted:
        body = without_none(
            expectedSelection=expected_selection or await self.selection(), customInstructions=custom_instructions
        )
        return await self._http.call(Compacted, "POST", f"{self._path}/chat/compact", body)

    async def truncate(self, keep_count: int, *, expected_selection: Selection | None = None) -> Truncated:
        body = without_none(expectedSelection=expected_selection or await self.selection(), keepCount=keep_count)
        return await self._http.call(Truncated, "POST", f"{self._path}/chat/truncate", body)
