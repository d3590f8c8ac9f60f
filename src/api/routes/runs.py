from typing import Annotated, Literal

from litestar import Response, get, post
from litestar.params import JSONBody, QueryParameter
from litestar.response import Stream

from ...projections import runs as run_view
from ...services.approvals.withdrawing import withdraw_run
from ...services.runs import run_list, runs
from ...services.runs.inputs import Submission
from ...wire.base import Page
from ...wire.errors import Forbidden, Unauthorized
from ...wire.frames import Frame
from ...wire.limits import ATTACHMENT_BODY_BYTES, MESSAGE_BODY_BYTES, PAGE_DEFAULT
from ...wire.runs import (
    FILES_ONLY,
    Chat,
    Exit,
    Input,
    NewRun,
    Origin,
    RunList,
    RunReference,
    RunReply,
    RunStatus,
    RunTranscript,
    TurnList,
)
from .. import bounds, streams
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS, FOR_USERS
from ..openapi import replies
from ..request import AGENT, CONVERSATION, AgentFilter, AgentName, ApiRequest, Id, Limit, Offset

_FRAMES = replies(200, Frame, streams.NDJSON)


@post(
    f"{AGENT}/chat",
    opt=WRITE | FOR_AGENTS,
    status_code=200,
    request_max_body_size=ATTACHMENT_BODY_BYTES,
    responses=_FRAMES | replies(202, RunReference),
)
async def chat(request: ApiRequest, agent: AgentName, data: JSONBody[Chat]) -> Stream:
    """Send a message to the selection that you saw, and stream the run."""
    asked = Submission(
        "chat",
        Input(data.message, data.attachments),
        expected=data.expected_selection.as_selection(),
        scope=FILES_ONLY if data.files_only else None,
        request_id=data.request_id,
    )
    _, feed = await request.runner.submit(request.actor, request.agent_id(agent), asked)
    return streams.frames_reply(request, feed)


@post(
    f"{AGENT}/runs",
    opt=WRITE | FOR_USERS,
    status_code=200,
    request_max_body_size=MESSAGE_BODY_BYTES,
    responses=replies(200, Exit) | replies(202, RunReference),
)
async def start_run(request: ApiRequest, agent: AgentName, data: JSONBody[NewRun]) -> Response[RunReference]:
    """Run a message in the conversation that an id or a key names, or in a new one. The selection stays as it is."""
    if data.conversation_id:
        bounds.require(request, "conversations", str(data.conversation_id))
    if data.source_id and request.auth.bounds.user:
        raise Forbidden("An end user's token cannot choose a source.")
    asked = Submission(
        "run",
        Input(data.message),
        conversation_id=str(data.conversation_id) if data.conversation_id else None,
        scope=FILES_ONLY if data.files_only else None,
        request_id=data.request_id,
        source=data.source_id,
        key=data.key,
        user_id=bounds.user_id(request, data.user_id),
    )
    run, feed = await request.runner.submit(request.actor, request.agent_id(agent), asked)
    if data.wait:
        exit = await feed.exit()
        if request.service.revoked[request.actor].is_set():
            raise Unauthorized("This token was revoked during the run.")
        return Response(exit)
    return Response(RunReference(run.id, run.conversation_id), status_code=202)


@post(f"{AGENT}/cancel", opt=WRITE | FOR_AGENTS, status_code=204)
async def cancel_run(
    request: ApiRequest, agent: AgentName, run_id: Annotated[str | None, QueryParameter(name="runId")] = None
) -> None:
    """Interrupt the run `runId`. Without it, the Agent's only run or, of several, the selected conversation's."""
    await request.runner.cancel(request.agent_id(agent), run_id and run_id.lower())


@get(f"{CONVERSATION}/runs", opt=READ | FOR_USERS)
async def list_runs(
    request: ApiRequest, agent: AgentName, id: Id, limit: Limit = PAGE_DEFAULT, offset: Offset = 0
) -> TurnList:
    """A conversation's runs with their messages and exits, oldest first."""
    store = request.store
    return await store.read_in_thread(runs.turns, store.home, request.agent_id(agent), id, Page(limit, offset))


@get("/api/runs", opt=READ | FOR_USERS)
async def list_all_runs(
    request: ApiRequest,
    agent_id: AgentFilter = None,
    status: Annotated[Literal[RunStatus, ""] | None, QueryParameter()] = None,
    origin: Annotated[Literal[Origin, ""] | None, QueryParameter()] = None,
    since: Annotated[str | None, QueryParameter(description="A date, a time, an age or a position in the log")] = None,
    limit: Limit = PAGE_DEFAULT,
    offset: Offset = 0,
) -> RunList:
    """The runs of all Agents, newest first."""
    store, filters = await request.swept(), (agent_id or None, status or None, origin or None, since)
    return await store.read_in_thread(
        run_list.page, store.home, store.clock(), *filters, Page(limit, offset), request.auth.bounds
    )


@post("/api/runs/{id:str}/cancel", opt=WRITE | FOR_USERS, status_code=204)
async def cancel_one_run(request: ApiRequest, id: Id) -> None:
    """Stop exactly this run, whether it is running, waiting, held or paused."""
    store = await request.swept()
    run = store.read(run_view.get, id)
    if run.status == "running" or not await store.write(request.actor, withdraw_run, id):
        await request.runner.cancel(run.agent_id, id)
        if store.read(run_view.get, id).status == "paused":  # it was already recording its pause
            await store.write(request.actor, withdraw_run, id)


@get("/api/runs/{id:str}", opt=READ | FOR_USERS)
async def get_run(request: ApiRequest, id: Id) -> RunReply:
    """A run, and its exit once it has ended."""
    return await request.store.read_in_thread(runs.show, request.store.home, id)


@get("/api/runs/{id:str}/transcript", opt=READ | FOR_USERS)
async def get_transcript(request: ApiRequest, id: Id) -> RunTranscript:
    """A run's own messages."""
    return await request.store.read_in_thread(runs.transcript, request.store.home, id)


@get("/api/runs/{id:str}/stream", opt=READ | FOR_USERS, responses=_FRAMES)
async def stream_run(request: ApiRequest, id: Id) -> Stream:
    """A run's frames from its start, then live."""
    return streams.frames_reply(request, await request.runner.follow(id))
