from contextlib import ExitStack
from typing import IO, Annotated, Literal

from litestar import get, post
from litestar.params import JSONBody, QueryParameter
from litestar.response import Stream

from ...runtime.previews import as_sent
from ...services.approvals import approvals
from ...wire.approvals import ApprovalList, ApprovalReply, ApprovalStatus, Decision
from ...wire.base import Page
from ...wire.limits import PAGE_DEFAULT
from .. import streams
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import ApiRequest, Id, Limit, Offset, TeamFilter

APPROVAL = "/api/approvals/{id:str}"
NO_REASON = Decision()


@get("/api/approvals", opt=READ | FOR_AGENTS)
async def list_approvals(
    request: ApiRequest,
    status: Annotated[Literal[ApprovalStatus, ""] | None, QueryParameter()] = None,
    team_id: TeamFilter = None,
    result_id: Annotated[str | None, QueryParameter(name="resultId")] = None,
    limit: Limit = PAGE_DEFAULT,
    offset: Offset = 0,
) -> ApprovalList:
    """The approvals, newest first."""
    store = await request.swept()
    return await store.read_in_thread(
        approvals.page, status or None, team_id or None, result_id or None, Page(limit, offset), request.auth.bounds
    )


@get(APPROVAL, opt=READ | FOR_AGENTS)
async def get_approval(request: ApiRequest, id: Id) -> ApprovalReply:
    """One approval, with the whole of a pending message."""
    return ApprovalReply(await (await request.swept()).read_in_thread(approvals.whole, id))


@get(f"{APPROVAL}/preview", opt=WRITE | FOR_AGENTS, media_type="*/*")
async def preview_held_file(request: ApiRequest, id: Id) -> Stream:
    """Look at a pending file, if the Team's policy has `inspectHeld`. The look is recorded."""
    store = await request.swept()
    result, file, media_type = await store.read_in_thread(approvals.preview, store.home, id, store.clock())
    file = await as_sent(store.home, result, file)
    await _record_look(request, id, file)
    return streams.result_reply(request, result, file, media_type)


@get(f"{APPROVAL}/download", opt=WRITE | FOR_AGENTS, media_type="*/*")
async def download_held_file(request: ApiRequest, id: Id) -> Stream:
    """A pending file's bytes, if the Team's policy has `inspectHeld`. The look is recorded, and releases nothing."""
    store = await request.swept()
    result, file = await store.read_in_thread(approvals.download, store.home, id, store.clock())
    await _record_look(request, id, file)
    return streams.result_reply(request, result, file)


@post(f"{APPROVAL}/approve", opt=WRITE | FOR_AGENTS, status_code=200)
async def approve_approval(request: ApiRequest, id: Id, data: JSONBody[Decision] = NO_REASON) -> ApprovalReply:
    """Release what is held, once, to where it was going, if today's policy still permits that."""
    return ApprovalReply(await approvals.approve(await request.swept(), request.actor, id, data.reason))


@post(f"{APPROVAL}/deny", opt=WRITE | FOR_AGENTS, status_code=200)
async def deny_approval(request: ApiRequest, id: Id, data: JSONBody[Decision] = NO_REASON) -> ApprovalReply:
    """Refuse what is held. Nothing is released."""
    return ApprovalReply(await (await request.swept()).write(request.actor, approvals.deny, id, data.reason))


@post(f"{APPROVAL}/cancel", opt=WRITE | FOR_AGENTS, status_code=200)
async def cancel_approval(request: ApiRequest, id: Id, data: JSONBody[Decision] = NO_REASON) -> ApprovalReply:
    """Withdraw what is held. Nothing is released."""
    return ApprovalReply(await (await request.swept()).write(request.actor, approvals.cancel, id, data.reason))


async def _record_look(request: ApiRequest, approval_id: str, file: IO[bytes]) -> None:
    with ExitStack() as on_failure:
        on_failure.enter_context(file)
        if not request.is_head:
            await request.store.write(request.actor, approvals.inspect, approval_id)
        on_failure.pop_all()
