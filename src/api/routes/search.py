from typing import Annotated

from litestar import get
from litestar.params import QueryParameter

from ...wire.base import Page
from ...wire.limits import PAGE_DEFAULT, QUERY_CHARACTERS
from ...wire.search import HitList
from ..access import READ
from ..bounds import FOR_USERS
from ..request import AgentFilter, ApiRequest, Limit, Offset


@get("/api/search", opt=READ | FOR_USERS)
async def search(
    request: ApiRequest,
    q: Annotated[str, QueryParameter(max_length=QUERY_CHARACTERS, description="Plain words, in any script")] = "",
    agent_id: AgentFilter = None,
    limit: Limit = PAGE_DEFAULT,
    offset: Offset = 0,
) -> HitList:
    """The titles and the user's and assistants' messages that hold all of the words, best first."""
    return await request.service.search.find(q, agent_id or None, Page(limit, offset), request.auth.bounds)
