"""The client for a whole home."""

from collections.abc import Sequence
from typing import Any, Self

from ..wire.agents import Agent, AgentList, AgentReply, LimitChanges, McpServer, NewAgent, Stdin
from ..wire.base import Deleted
from ..wire.search import HitList
from ..wire.system import FullId, Health, IdKind, ReplicaStatus, Status
from ..wire.teams import NewTeam, Team, TeamList, TeamReply
from ..wire.usage import Grouping, UsageReport
from .access import AccessMethods
from .agent import AgentClient
from .background import BackgroundMethods
from .finding import find_daemon
from .follows import FollowMethods
from .http import Http, segment
from .log import LogMethods
from .removals import RemovalMethods
from .results import ResultMethods
from .runs import RunMethods


def connect(url: str | None = None, token: str | None = None) -> "Client":
    """A client for a running daemon: the given one, that of `TURNLOG_URL` and `TURNLOG_TOKEN`, or the home's."""
    return Client(Http(*find_daemon(url, token)))


class Client(RunMethods, LogMethods, ResultMethods, AccessMethods, BackgroundMethods, FollowMethods, RemovalMethods):
    """Use it with `async with`. A refusal raises one of `turnlog.errors`."""

    def __init__(self, http: Http) -> None:
        self._http = http
        self.url = http.url

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.close()

    async def health(self) -> Health:
        return await self._http.call(Health, "GET", "/api/health")

    async def status(self) -> Status:
        return await self._http.call(Status, "GET", "/api/status")

    async def replica(self) -> ReplicaStatus:
        """How much of the log the replica has, and what holds it up."""
        return await self._http.call(ReplicaStatus, "GET", "/api/replica")

    async def openapi(self) -> dict[str, Any]:
        return await self._http.call(dict[str, Any], "GET", "/api/openapi.json")

    async def complete_id(self, kind: IdKind, prefix: str) -> str:
        """The one id that starts with these characters."""
        return (await self._http.call(FullId, "GET", f"/api/ids/{kind}/{segment(prefix)}")).id

    async def search(
        self,
        words: str,
        *,
        agent_id: str | None = None,
        role: str | None = None,
        since: str | None = None,
        until: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> HitList:
        """`words` may hold `"a phrase"` or a `prefix*`. `since` and `until` take a date, a time or an age."""
        narrowed = {"agentId": agent_id, "role": role, "since": since, "until": until}
        return await self._http.call(HitList, "GET", "/api/search", q=words, limit=limit, offset=offset, **narrowed)

    async def usage(
        self, *, by: Grouping = "day", since: str | None = None, until: str | None = None, agent_id: str | None = None
    ) -> UsageReport:
        """Tokens and cost. `since` and `until` take a date, a time, an age such as `7d`, or a position in the log."""
        return await self._http.call(
            UsageReport, "GET", "/api/usage", by=by, since=since, until=until, agentId=agent_id
        )

    async def create_team(self, team_id: str, *, name: str | None = None, link: str | None = None) -> Team:
        return (await self._http.call(TeamReply, "POST", "/api/teams", NewTeam(team_id, name, link))).team

    async def teams(self, *, limit: int | None = None, offset: int | None = None) -> TeamList:
        return await self._http.call(TeamList, "GET", "/api/teams", limit=limit, offset=offset)

    async def team(self, team_id: str) -> Team:
        return (await self._http.call(TeamReply, "GET", f"/api/teams/{segment(team_id)}")).team

    async def delete_team(self, team_id: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"/api/teams/{segment(team_id)}")

    async def create_agent(
        self,
        name: str,
        team_id: str = "home",
        *,
        model: str | None = None,
        instructions: str | None = None,
        limits: LimitChanges | None = None,
        command: Sequence[str] | None = None,
        stdin: Stdin | None = None,
        env: Sequence[str] = (),
        mcp_servers: Sequence[McpServer] = (),
        confined: bool = True,
        hold_tools: Sequence[str] | None = None,
    ) -> Agent:
        argv = None if command is None else tuple(command)
        new = NewAgent(
            name,
            team_id,
            model,
            instructions,
            limits,
            argv,
            stdin,
            tuple(env),
            tuple(mcp_servers),
            confined,
            hold_tools=None if hold_tools is None else tuple(hold_tools),
        )
        return (await self._http.call(AgentReply, "POST", "/api/agents", new)).agent

    async def agents(
        self, *, team_id: str | None = None, limit: int | None = None, offset: int | None = None
    ) -> AgentList:
        return await self._http.call(AgentList, "GET", "/api/agents", teamId=team_id, limit=limit, offset=offset)

    def agent(self, id_or_name: str) -> AgentClient:
        return AgentClient(self._http, id_or_name)
