"""The client for one Agent."""

import os
from collections.abc import AsyncIterator, Sequence

from msgspec import UNSET, UnsetType

from ..wire.agents import Agent, AgentReply, LimitChanges, McpServer, Stdin
from ..wire.base import Deleted
from ..wire.context import Compacted, RunContext, Truncated
from ..wire.conversations import (
    Selection,
)
from ..wire.errors import NotFound
from ..wire.frames import Frame
from ..wire.limits import PAGE_MAX
from ..wire.runs import Attachment, Exit, RunReference, RunTranscript, Turn, TurnList
from ..wire.sources import NewSource, Source, SourceList, SourceReply
from .background import AgentBackgroundMethods
from .branches import BranchMethods
from .conversations import ConversationMethods
from .follows import AgentFollowMethods
from .http import read_frames, segment, without_none, without_unset
from .notes import NoteMethods
from .recordings import RecordingMethods
from .removals import AgentRemovalMethods


class AgentClient(
    ConversationMethods,
    BranchMethods,
    AgentBackgroundMethods,
    AgentFollowMethods,
    NoteMethods,
    RecordingMethods,
    AgentRemovalMethods,
):
    async def get(self) -> Agent:
        return (await self._http.call(AgentReply, "GET", self._path)).agent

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

    # Sources

    async def add_source(
        self, name: str, *, path: str | os.PathLike[str] | None = None, url_env: str | None = None
    ) -> Source:
        """A SQLite file, or the name of the daemon's variable that holds a PostgreSQL URL."""
        where = None if path is None else os.path.abspath(os.path.expanduser(path))
        new = NewSource(name, "postgres" if path is None else "sqlite", where, url_env)
        return (await self._http.call(SourceReply, "POST", f"{self._path}/sources", new)).source

    async def sources(self, *, limit: int | None = None, offset: int | None = None) -> SourceList:
        return await self._http.call(SourceList, "GET", f"{self._path}/sources", limit=limit, offset=offset)

    async def remove_source(self, id_or_name: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"{self._path}/sources/{segment(id_or_name)}")

    # Context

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

    # Runs

    async def chat(
        self,
        message: str,
        *,
        expected_selection: Selection | None = None,
        attachments: Sequence[Attachment] = (),
        files_only: bool = False,
        request_id: str | None = None,
    ) -> AsyncIterator[Frame]:
        """Send a message to the selection that you saw, or else to the present one, and yield the run's frames."""
        body = without_none(
            message=message,
            expectedSelection=expected_selection or await self.selection(),
            attachments=list(attachments),
            filesOnly=files_only,
            requestId=request_id,
        )
        async for frame in read_frames(self._http, "POST", f"{self._path}/chat", body):
            yield frame

    async def run(
        self,
        message: str,
        *,
        conversation_id: str | None = None,
        source_id: str | None = None,
        files_only: bool = False,
        request_id: str | None = None,
        key: str | None = None,
        user_id: str | None = None,
    ) -> Exit:
        """Run a message in a conversation, or in a new one, and wait for its exit. The selection stays."""
        body = without_none(
            message=message,
            conversationId=conversation_id,
            sourceId=source_id,
            filesOnly=files_only,
            requestId=request_id,
            key=key,
            userId=user_id,
        )
        return await self._http.call(Exit, "POST", f"{self._path}/runs", body)

    async def start_run(
        self,
        message: str,
        *,
        conversation_id: str | None = None,
        source_id: str | None = None,
        files_only: bool = False,
        request_id: str | None = None,
        key: str | None = None,
        user_id: str | None = None,
    ) -> RunReference:
        """Like `run`, without waiting."""
        body = without_none(
            message=message,
            conversationId=conversation_id,
            sourceId=source_id,
            filesOnly=files_only,
            requestId=request_id,
            key=key,
            userId=user_id,
        )
        return await self._http.call(RunReference, "POST", f"{self._path}/runs", body | {"wait": False})

    async def cancel(self, run_id: str | None = None) -> None:
        """Interrupt the run `run_id`. Without it, the Agent's only run or, of several, the selected conversation's."""
        await self._http.call(type(None), "POST", f"{self._path}/cancel", runId=run_id)

    async def conversation_runs_page(
        self, conversation_id: str, *, limit: int | None = None, offset: int | None = None
    ) -> TurnList:
        """One page of a conversation's runs, oldest first."""
        path = f"{self._conversation_path(conversation_id)}/runs"
        return await self._http.call(TurnList, "GET", path, limit=limit, offset=offset)

    async def conversation_runs(self, conversation_id: str) -> list[Turn]:
        """Every run of a conversation, however many pages that takes."""
        turns: list[Turn] = []
        while True:
            page = await self.conversation_runs_page(conversation_id, limit=PAGE_MAX, offset=len(turns))
            turns += page.runs
            if not page.runs or len(turns) >= page.total:
                return turns

    async def transcript(self, run_id: str) -> RunTranscript:
        """The messages of one of this Agent's runs."""
        found = await self._http.call(RunTranscript, "GET", f"/api/runs/{segment(run_id)}/transcript")
        if found.run.agent_id != (await self.get()).id:
            raise NotFound(f"This Agent has no run {run_id!r}.")
        return found
