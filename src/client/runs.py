"""The client's methods for runs."""

from collections.abc import AsyncIterator, Sequence

from ..wire.conversations import Selection
from ..wire.errors import NotFound
from ..wire.frames import Frame
from ..wire.limits import PAGE_MAX
from ..wire.runs import (
    Attachment,
    Exit,
    Origin,
    RunList,
    RunReference,
    RunReply,
    RunStatus,
    RunTranscript,
    Turn,
    TurnList,
)
from .agent_base import AgentBase
from .http import Http, read_frames, segment, without_none


class RunMethods:
    _http: Http

    async def runs(
        self,
        *,
        agent_id: str | None = None,
        status: RunStatus | None = None,
        origin: Origin | None = None,
        since: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> RunList:
        """The runs of all Agents, newest first. `since` takes a date, a time, an age or a position in the log."""
        filters = {"agentId": agent_id, "status": status, "origin": origin, "since": since}
        return await self._http.call(RunList, "GET", "/api/runs", limit=limit, offset=offset, **filters)

    async def cancel_run(self, run_id: str) -> None:
        """Stop exactly this run, whether it is running, waiting, held or paused."""
        await self._http.call(type(None), "POST", f"/api/runs/{segment(run_id)}/cancel")

    async def get_run(self, run_id: str) -> RunReply:
        return await self._http.call(RunReply, "GET", f"/api/runs/{segment(run_id)}")

    async def transcript(self, run_id: str) -> RunTranscript:
        return await self._http.call(RunTranscript, "GET", f"/api/runs/{segment(run_id)}/transcript")

    def follow_run(self, run_id: str) -> AsyncIterator[Frame]:
        """A run's frames from its start, then live."""
        return read_frames(self._http, "GET", f"/api/runs/{segment(run_id)}/stream")


class AgentRunMethods(AgentBase):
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
        body = _new_run(message, conversation_id, source_id, files_only, request_id, key, user_id)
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
        body = _new_run(message, conversation_id, source_id, files_only, request_id, key, user_id)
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


def _new_run(
    message: str,
    conversation_id: str | None,
    source_id: str | None,
    files_only: bool,
    request_id: str | None,
    key: str | None,
    user_id: str | None,
) -> dict[str, object]:
    return without_none(
        message=message,
        conversationId=conversation_id,
        sourceId=source_id,
        filesOnly=files_only,
        requestId=request_id,
        key=key,
        userId=user_id,
    )
