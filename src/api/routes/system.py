from importlib.metadata import version
from typing import Annotated

from litestar import get
from litestar.params import PathParameter

from ...services import ids
from ...services.monitoring import lag
from ...wire.system import FullId, Health, IdKind, ReplicaStatus, Status
from ..access import PUBLIC, READ, require_rights
from ..bounds import FOR_USERS
from ..request import ApiRequest, Id


@get("/api/health", opt=PUBLIC)
async def health() -> Health:
    """Whether the daemon answers."""
    return Health()


@get("/api/ids/{kind:str}/{prefix:str}", opt=READ | FOR_USERS)
async def complete_id(request: ApiRequest, kind: Annotated[IdKind, PathParameter()], prefix: Id) -> FullId:
    """The one id that starts with these characters."""
    if kind == "token":
        require_rights(request, "owner")
    return FullId(ids.complete(request.store.db, kind, prefix, request.auth.bounds))


@get("/api/status", opt=READ)
async def get_status(request: ApiRequest) -> Status:
    """The Agents, the quota, and what waits for the owner."""
    await request.swept()
    return await request.service.status(version("turnlog"))


@get("/api/replica", opt=READ)
async def get_replica(request: ApiRequest) -> ReplicaStatus:
    """How much of the log the replica has, and what holds it up."""
    return request.store.read(lag.of, request.store)
