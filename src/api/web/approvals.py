"""What waits for a decision, and what was decided."""

from litestar import Response, get

from ...projections import policies
from ...projections.bounds import Bounds
from ...services.approvals import approvals
from ...services.results.previews import IMAGES
from ...storage.database import Db
from ...wire.approvals import Approval
from ...wire.base import EVERYTHING, Page
from ..access import READ, WRITE
from ..bounds import FOR_AGENTS
from ..request import ApiRequest, Id, Offset
from .frame import framing
from .preview import preview_of


@get("/approvals", opt=READ | FOR_AGENTS)
async def approvals_page(request: ApiRequest, offset: Offset = 0) -> Response[str]:
    frame, store = await framing(request), request.store
    pending = await store.read_in_thread(_pending, request.auth.bounds)
    inspectable = {team.id for team in frame.teams if policies.get(store.db, team.id).inspect_held}
    listed = await store.read_in_thread(approvals.page, None, None, None, Page(offset=offset), request.auth.bounds)
    return frame.show("approvals.html", pending=pending, inspectable=inspectable, listed=listed)


@get("/parts/pending", opt=READ | FOR_AGENTS)
async def pending_count(request: ApiRequest) -> Response[str]:
    return (await framing(request)).show("pending.html")


@get("/approvals/{id:str}/file", opt=WRITE | FOR_AGENTS)
async def held_file_page(request: ApiRequest, id: Id) -> Response[str]:
    frame, store = await framing(request), request.store
    result = store.read(approvals.inspectable, id, store.clock())
    preview = await preview_of(store.home, store.read_in_thread(approvals.preview, store.home, id, store.clock()))
    if not (preview.problem or request.is_head or result.mime_type in IMAGES):  # an image's own request is recorded
        await store.write(request.actor, approvals.inspect, id)
    return frame.show("held_file.html", approval=store.read(approvals.get, id), result=result, preview=preview)


def _pending(db: Db, bounds: Bounds) -> list[Approval]:
    """Oldest first, so that one that arrives moves no other."""
    listed = approvals.page(db, "pending", None, None, EVERYTHING, bounds).approvals
    return [approvals.whole(db, one.id) for one in reversed(listed)]
