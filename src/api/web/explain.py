"""The story of a result, a conversation or a held call, as `turnlog audit explain` tells it."""

import asyncio

from litestar import Response, get

from ...services.audit.story import stories
from ..access import READ
from ..request import ApiRequest, Id
from .frame import framing


@get("/explain/{id:str}", opt=READ)
async def explain_page(request: ApiRequest, id: Id) -> Response[str]:
    frame = await framing(request)
    found = await asyncio.to_thread(stories.of_id, request.store.home, id)
    (story,) = found.stories
    return frame.show("explain.html", story=story, kind=story.__struct_config__.tag, alterations=found.alterations())
