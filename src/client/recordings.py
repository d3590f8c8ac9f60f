"""The client's methods for the turns of an outside agent."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol
from uuid import uuid4

from ..wire.conversations import Purged
from ..wire.recordings import ChatMessage, Recorded, RecordedUsage, Recording
from .agent_base import AgentBase
from .http import without_none


class SdkMessage(Protocol):
    """A message as OpenAI's own client gives it."""

    def to_dict(self) -> dict[str, Any]: ...


def _plain(message: object) -> object:
    return message.to_dict() if hasattr(message, "to_dict") else message


class RecordingMethods(AgentBase):
    async def record(
        self,
        key: str,
        messages: Sequence[ChatMessage | Mapping[str, Any] | SdkMessage],
        *,
        user_id: str | None = None,
        title: str | None = None,
        model: str | None = None,
        usage: RecordedUsage | Mapping[str, Any] | None = None,
        expected_count: int | None = None,
        request_id: str | None = None,
    ) -> Recorded:
        """Append a turn, as OpenAI's chat messages, to the conversation that `key` names, which is made if need be.

        To be able to repeat the call, give a `request_id`.
        """
        body = without_none(
            key=key,
            requestId=request_id or str(uuid4()),
            messages=[_plain(message) for message in messages],
            userId=user_id,
            title=title,
            model=model,
            usage=usage,
            expectedCount=expected_count,
        )
        return await self._http.call(Recorded, "POST", f"{self._path}/recordings", body)

    async def recording(self, key: str, *, user_id: str | None = None, limit: int | None = None) -> Recording:
        """All messages under a key, or the last `limit`, each with its `item`. An unknown key has none."""
        return await self._http.call(Recording, "GET", f"{self._path}/recordings", key=key, userId=user_id, limit=limit)

    async def drop_recorded(
        self, key: str, count: int = 1, *, user_id: str | None = None, expected_count: int | None = None
    ) -> Recording:
        """Go back by `count` messages, and return those. They stay in the transcript, on a branch that is left."""
        body = without_none(key=key, count=count, userId=user_id, expectedCount=expected_count)
        return await self._http.call(Recording, "POST", f"{self._path}/recordings/drop", body)

    async def erase_recording(self, key: str, *, user_id: str | None = None) -> Purged:
        """Erase the conversation that a key names. `deleted` is false if there was none. The key can be used again."""
        return await self._http.call(Purged, "DELETE", f"{self._path}/recordings", key=key, userId=user_id)
