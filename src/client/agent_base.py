"""What the groups of an Agent's methods share."""

from ..wire.agents import Agent, AgentReply
from ..wire.conversations import ConversationList, Selection, Shown
from .http import Http, segment


class AgentBase:
    def __init__(self, http: Http, id_or_name: str) -> None:
        self._http = http
        self._path = f"/api/agents/{segment(id_or_name)}"

    async def get(self) -> Agent:
        return (await self._http.call(AgentReply, "GET", self._path)).agent

    async def conversations(
        self,
        *,
        limit: int | None = None,
        offset: int | None = None,
        key: str | None = None,
        user_id: str | None = None,
        show: Shown | None = None,
    ) -> ConversationList:
        """Newest first. A `key` is looked up under `user_id`, or under none.

        To `show` the `current` ones leaves out the archived, and has the pinned first.
        """
        path = f"{self._path}/conversations"
        return await self._http.call(
            ConversationList, "GET", path, limit=limit, offset=offset, key=key, userId=user_id, show=show
        )

    async def selection(self) -> Selection:
        return (await self.conversations(limit=1)).selection

    def _conversation_path(self, conversation_id: str) -> str:
        return f"{self._path}/conversations/{segment(conversation_id)}"
