"""A Team's results, and one result with its preview."""

import csv
import io
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from litestar import Response, get

from ...projections import quota
from ...projections import results as result_view
from ...services.agents import teams
from ...services.results import previews
from ...storage.database import Db
from ...storage.home import Home
from ...wire.base import Page
from ...wire.errors import IntegrityFailed, NotFound, PreviewUnsupported, ResultDeleted
from ...wire.results import Result
from ...wire.text_files import decode_text
from ..access import READ
from ..request import AgentFilter, ApiRequest, Id, Offset
from . import thread
from .frame import framing

TABLE_ROWS = 200


class Preview(NamedTuple):
    """Text, the rows of a table, the reason why there is none, or else an image."""

    text: str | None = None
    rows: list[list[str]] | None = None
    problem: str | None = None
    has_more_rows: bool = False


@get("/teams/{id:str}/results", opt=READ)
async def results_page(request: ApiRequest, id: Id, agent_id: AgentFilter = None, offset: Offset = 0) -> Response[str]:
    frame, store, producer = await framing(request), request.store, agent_id or None
    return frame.show(
        "results.html",
        team=teams.get(store.db, store.home, id),
        producer=producer,
        listed=store.read(result_view.page, id, producer, Page(offset=offset)),
        quota=quota.get(store.db, store.home.settings.quota_bytes),
    )


@get("/results/{id:str}", opt=READ)
async def result_page(request: ApiRequest, id: Id) -> Response[str]:
    frame, store = await framing(request), request.store
    result, source = result_view.get(store.db, id), None
    if result_view.run_is_kept(store.db, result.id):
        with suppress(NotFound):
            source = await store.read_in_thread(
                thread.around, store.home, result.agent_id, result.session_id, result.id
            )
    preview = await store.read_in_thread(_preview, store.home, result)
    return frame.show("result.html", result=result, preview=preview, thread=source)


def _preview(db: Db, home: Home, result: Result) -> Preview:
    try:
        _, file, media_type = previews.of_result(db, home, result.id)
    except (PreviewUnsupported, ResultDeleted, IntegrityFailed) as error:
        return Preview(problem=str(error))
    with file:
        if media_type.startswith("image/"):
            return Preview()
        text = decode_text(file.read())
    if result.mime_type == "text/csv":
        with suppress(csv.Error):
            rows = filter(None, csv.reader(io.StringIO(text, newline="")))
            return Preview(text, list(islice(rows, 1 + TABLE_ROWS)), has_more_rows=any(rows))
    return Preview(text)
