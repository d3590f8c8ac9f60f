"""The client for one Agent."""

from collections.abc import Sequence

from msgspec import UNSET, UnsetType

from ..wire.agents import Agent, AgentReply, LimitChanges, McpServer, Stdin
from ..wire.base import Deleted
from .background import AgentBackgroundMethods
from .branches import BranchMethods
from .context import ContextMethods
from .conversations import ConversationMethods
from .follows import AgentFollowMethods
from .http import without_unset
from .notes import NoteMethods
from .recordings import RecordingMethods
from .removals import AgentRemovalMethods
from .runs import AgentRunMethods
from .sources import SourceMethods


class AgentClient(
    AgentRunMethods,
    ContextMethods,
    SourceMethods,
    ConversationMethods,
    BranchMethods,
    AgentBackgroundMethods,
    AgentFollowMethods,
    NoteMethods,
    RecordingMethods,
    AgentRemovalMethods,
):
    async def update(
        self,
        *,
        name: str | UnsetType = UNSET,
        team_id: str | UnsetType = UNSET,
        model: str | UnsetType | None = UNSET,
        instructions: str | UnsetType | None = UNSET,
        limits: LimitChanges | UnsetType | None = UNSET,
        command: Sequence[str] | UnsetType | None = UNSET,
        stdin: Stdin | UnsetType | None = UNSET,
        env: Sequence[str] | UnsetType | None = UNSET,
        mcp_servers: Sequence[McpServer] | UnsetType | None = UNSET,
        confined: bool | UnsetType | None = UNSET,
        hold_tools: Sequence[str] | UnsetType | None = UNSET,
        expected_revision: int | UnsetType = UNSET,
    ) -> Agent:
        """Change what is given. None restores a default, and `team_id` moves the Agent.

        With the `revision` that you read as `expected_revision`, a change made since raises `AgentConflict`.
        """
        given: dict[str, object] = {
            "name": name,
            "teamId": team_id,
            "model": model,
            "instructions": instructions,
            "limits": limits,
            "holdTools": hold_tools,
            "expectedRevision": expected_revision,
        }
        given |= {"command": command, "stdin": stdin, "env": env, "mcpServers": mcp_servers, "confined": confined}
        return (await self._http.call(AgentReply, "PATCH", self._path, without_unset(given))).agent

    async def delete(self) -> Deleted:
        return await self._http.call(Deleted, "DELETE", self._path)
