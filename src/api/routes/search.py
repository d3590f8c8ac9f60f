from typing import Annotated

from litestar import get
from litestar.params import QueryParameter

from ...services.search import searching
from ...wire.base import Page
from ...wire.limits import PAGE_DEFAULT, QUERY_CHARACTERS
from ...wire.search import HitList
from ..access import READ
from ..bounds import FOR_USERS
from ..request import AgentFilter, ApiRequest, Limit, Offset

Words = Annotated[
    str, QueryParameter(max_length=QUERY_CHARACTERS, description='Words in any script, "a phrase" or a prefix*')
]
Roles = Annotated[str | None, QueryParameter(description=f"Any of {', '.join(searching.ROLES)}, with commas between")]
Time = Annotated[str | None, QueryParameter(description="A date, a time, epoch milliseconds or an age such as 7d")]


@get("/api/search", opt=READ | FOR_USERS)
async def search(
    request: ApiRequest,
    q: Words = "",
    agent_id: AgentFilter = None,
    role: Roles = None,
    since: Time = None,
    until: Time = None,
    limit: Limit = PAGE_DEFAULT,
    offset: Offset = 0,
) -> HitList:
    """The titles, messages, tool calls, tool output and results' names that hold all of the words, best first."""
    query = searching.query(q, request.store.clock(), role=role, since=since, until=until)
    return await request.service.search.find(query, agent_id or None, Page(limit, offset), request.auth.bounds)
