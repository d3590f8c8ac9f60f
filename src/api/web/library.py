"""The pages of conversations, results and approvals."""

import csv
import io
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from litestar import Response, get

from ...projections import conversations as conversation_view
from ...projections import policies, quota, selections
from ...projections import results as result_view
from ...services import agents, approvals, conversations, previews, teams
from ...storage.database import Db
from ...storage.home import Home
from ...wire.base import EVERYTHING, Page
from ...wire.errors import IntegrityFailed, NotFound, PreviewUnsupported, ResultDeleted
from ...wire.results import Result
from ..access import READ
from ..call import AgentFilter, AgentName, Call, Id, Offset
from . import thread
from .frame import Text, framing

TABLE_ROWS = 200


class Preview(NamedTuple):
    """Text, the rows of a table, the reason why there is none, or else an image."""

    text: str | None = None
    rows: list[list[str]] | None = None
    problem: str | None = None
    has_more_rows: bool = False


@get("/agents/{agent:str}/conversations", opt=READ)
async def conversations_page(request: Call, agent: AgentName, q: Text = "", offset: Offset = 0) -> Response[str]:
    frame, agent_id, search = await framing(request), request.agent_id(agent), request.service.search
    listed = request.store.read(conversations.page, agent_id, Page(offset=offset))
    return frame.show(
        "conversations.html",
        agent=agents.get(request.store.db, agent_id),
        selection=listed.selection,
        q=q.strip(),
        listed=await (search.find(q, agent_id, Page(offset=offset)) if q.strip() else search.with_previews(listed)),
    )


@get("/agents/{agent:str}/conversations/{id:str}", opt=READ)
async def conversation_page(request: Call, agent: AgentName, id: Id, at: Text = "") -> Response[str]:
    frame, store, agent_id = await framing(request), request.store, request.agent_id(agent)
    return frame.show(
        "conversation.html",
        agent=agents.get(store.db, agent_id),
        selection=selections.get(store.db, agent_id),
        conversation=conversation_view.get(store.db, agent_id, id),
        thread=await store.read_in_thread(thread.around if at else thread.read, store.home, agent_id, id, at),
    )


@get("/teams/{id:str}/results", opt=READ)
async def results_page(request: Call, id: Id, agent_id: AgentFilter = None, offset: Offset = 0) -> Response[str]:
    frame, store, producer = await framing(request), request.store, request.agent_filter(agent_id)
    return frame.show(
        "results.html",
        team=teams.get(store.db, store.home, id),
        producer=producer,
        listed=store.read(result_view.page, id, producer, Page(offset=offset)),
        quota=quota.get(store.db, store.home.settings.quota_bytes),
    )


@get("/results/{id:str}", opt=READ)
async def result_page(request: Call, id: Id) -> Response[str]:
    frame, store = await framing(request), request.store
    result, source = result_view.get(store.db, id), None
    if result_view.run_is_kept(store.db, result.id):
        with suppress(NotFound):
            source = await store.read_in_thread(
                thread.around, store.home, result.agent_id, result.session_id, result.id
            )
    preview = await store.read_in_thread(_preview, store.home, result)
    return frame.show("result.html", result=result, preview=preview, thread=source)


@get("/approvals", opt=READ)
async def approvals_page(request: Call, offset: Offset = 0) -> Response[str]:
    frame, store = await framing(request), request.store
    pending = await store.read_in_thread(approvals.page, "pending", None, None, EVERYTHING)
    inspectable = {team.id for team in frame.teams if policies.get(store.db, team.id).inspect_held}
    listed = await store.read_in_thread(approvals.page, None, None, None, Page(offset=offset))
    return frame.show("approvals.html", pending=pending.approvals, inspectable=inspectable, listed=listed)


def _preview(db: Db, home: Home, result: Result) -> Preview:
    try:
        _, file, media_type = previews.of_result(db, home, result.id)
    except (PreviewUnsupported, ResultDeleted, IntegrityFailed) as error:
        return Preview(problem=str(error))
    with file:
        if media_type.startswith("image/"):
            return Preview()
        text = file.read().decode("utf-8-sig", "replace")
    if result.mime_type == "text/csv":
        with suppress(csv.Error):
            rows = filter(None, csv.reader(io.StringIO(text, newline="")))
            return Preview(text, list(islice(rows, 1 + TABLE_ROWS)), has_more_rows=any(rows))
    return Preview(text)
