"""What waits for a decision, and what was decided."""

from litestar import Response, get

from ...projections import policies
from ...services.approvals import approvals
from ...wire.base import EVERYTHING, Page
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import ApiRequest, Offset
from .frame import framing


@get("/approvals", opt=READ | FOR_AGENTS)
async def approvals_page(request: ApiRequest, offset: Offset = 0) -> Response[str]:
    frame, store = await framing(request), request.store
    pending = await store.read_in_thread(approvals.page, "pending", None, None, EVERYTHING, request.auth.bounds)
    inspectable = {team.id for team in frame.teams if policies.get(store.db, team.id).inspect_held}
    listed = await store.read_in_thread(approvals.page, None, None, None, Page(offset=offset), request.auth.bounds)
    return frame.show("approvals.html", pending=pending.approvals, inspectable=inspectable, listed=listed)
