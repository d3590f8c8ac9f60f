"""What every signed-in page has around it."""

from typing import Annotated, NamedTuple

from litestar import Response
from litestar.params import QueryParameter

from ...projections import agents, approvals, teams
from ...projections.bounds import UNBOUNDED
from ...projections.teams import TeamRow
from ...services.access import credentials
from ...services.store import SUPERSEDED
from ...storage import log
from ...wire.base import EVERYTHING, Page
from ...wire.results import Result
from ...wire.tokens import Rights
from .. import access
from ..request import ApiRequest
from .rendering import page

Text = Annotated[str, QueryParameter(max_length=1000)]


class Frame(NamedTuple):
    """`position` is the log's before the page was read, so that following it from there misses nothing."""

    position: int
    path: str
    csrf: str
    rights: Rights
    agents: dict[str, str]  # names by id, oldest first
    teams: list[TeamRow]
    pending: int
    is_limited: bool
    superseded: str | None

    @property
    def is_owner(self) -> bool:
        return self.rights == "owner"

    def name(self, agent_id: str) -> str:
        return self.agents.get(agent_id, "another Agent" if self.is_limited else "a deleted Agent")

    def maker(self, result: Result) -> str:
        return self.agents.get(result.agent_id) or result.agent_name + ("" if self.is_limited else " (deleted)")

    def show(self, template: str, **values: object) -> Response[str]:
        return page(template, 200, frame=self, **values)


async def framing(request: ApiRequest) -> Frame:
    db, session = (await request.swept()).db, access.session_cookie(request)
    bounds = request.auth.bounds
    return Frame(
        log.head(db)[0],
        request.scope["path"],
        credentials.csrf_token(session) if session else "",
        request.auth.rights,
        {agent.id: agent.profile.name for agent in reversed(agents.page(db, None, EVERYTHING, bounds))},
        teams.page(db, EVERYTHING, bounds)[0][::-1],
        approvals.page(db, "pending", None, None, Page(limit=0), bounds)[1],
        bounds != UNBOUNDED,
        SUPERSEDED if request.store.superseded.is_set() else None,
    )
