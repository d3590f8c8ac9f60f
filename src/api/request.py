"""The request that routes get, and the parameters that they share."""

from typing import Annotated, Any

import msgspec
from litestar import Request
from litestar.params import PathParameter, QueryParameter

from ..projections import agents
from ..runtime.service import Service
from ..runtime.turns.runner import Runner
from ..services.access.credentials import Credential
from ..services.lifecycle import sweep
from ..services.store import Store
from ..wire.base import MAX_INTEGER
from ..wire.errors import InvalidRequest, TooLarge
from ..wire.json_shape import TOO_WIDE, is_too_wide
from ..wire.limits import PAGE_MAX

Limit = Annotated[int, QueryParameter(ge=1, le=PAGE_MAX)]
Offset = Annotated[int, QueryParameter(ge=0, le=MAX_INTEGER)]
TeamFilter = Annotated[str | None, QueryParameter(name="teamId")]
AgentFilter = Annotated[str | None, QueryParameter(name="agentId", description="An Agent's id or name")]
AgentName = Annotated[str, PathParameter(description="The Agent's id or name")]
Id = Annotated[str, PathParameter()]

AGENT = "/api/agents/{agent:str}"
CONVERSATION = AGENT + "/conversations/{id:str}"


class ApiRequest(Request[Any, Credential, Any]):
    @property
    def service(self) -> Service:
        service: Service = self.scope["state"]["service"]
        return service

    @property
    def store(self) -> Store:
        return self.service.store

    @property
    def runner(self) -> Runner:
        return self.service.runner

    @property
    def actor(self) -> str:
        return self.auth.actor

    @property
    def is_head(self) -> bool:
        return self.method == "HEAD"

    @property
    def path_params(self) -> dict[str, Any]:
        """Ids are stored in lower case, and taken in any."""
        given = super().path_params
        return given | {"id": given["id"].lower()} if "id" in given else given

    async def swept(self) -> Store:
        """The store, with overdue holds expired and abandoned bytes reclaimed."""
        await sweep.if_due(self.store)
        return self.store

    def agent_id(self, id_or_name: str) -> str:
        return agents.id_of(self.store.db, id_or_name)

    async def json(self) -> Any:
        """Decode straight into the route's `data` type. Litestar's own way would turn "5" into 5."""
        kind = self.route_handler.parsed_fn_signature.parameters["data"].annotation
        if is_too_wide(body := await self.body()):
            raise TooLarge(f"The body {TOO_WIDE}. Send less.")
        try:
            return msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InvalidRequest(f"The body is not what this route takes: {error}. See /api/openapi.json.") from None
