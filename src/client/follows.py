"""The client's methods for followed folders. They need the owner's token."""

import os

from ..wire.base import Deleted
from ..wire.follows import Follow, FollowList, FollowReply, NewFollow, SessionFolder, SessionFolders
from .agent_base import AgentBase
from .http import Http, segment


class FollowMethods:
    _http: Http

    async def follows(
        self, *, agent_id: str | None = None, limit: int | None = None, offset: int | None = None
    ) -> FollowList:
        return await self._http.call(FollowList, "GET", "/api/follows", agentId=agent_id, limit=limit, offset=offset)

    async def suggest_follows(self) -> list[SessionFolder]:
        """The session folders of Claude Code, Codex and Pi that exist on the daemon's machine."""
        return (await self._http.call(SessionFolders, "GET", "/api/follows/suggestions")).folders


class AgentFollowMethods(AgentBase):
    async def add_follow(self, folder: str | os.PathLike[str]) -> Follow:
        """Import the session files in a folder on the daemon's machine, now and as they grow."""
        new = NewFollow(os.path.abspath(os.path.expanduser(folder)))
        return (await self._http.call(FollowReply, "POST", f"{self._path}/follows", new)).follow

    async def remove_follow(self, follow_id: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"{self._path}/follows/{segment(follow_id)}")
