import re

from litestar import delete, get, post

from ...services.background import telegram
from ...wire.base import Deleted, Page
from ...wire.errors import NotFound
from ...wire.limits import PAGE_DEFAULT
from ...wire.pairings import PairingCode, PairingList
from ..access import OWNER
from ..request import AGENT, AgentName, ApiRequest, Id, Limit, Offset


@post(f"{AGENT}/pairings", opt=OWNER)
async def create_pairing_code(request: ApiRequest, agent: AgentName) -> PairingCode:
    """A code that pairs the Telegram chat that sends it with this Agent. It works once, within ten minutes."""
    return request.service.telegram.pairing_code(request.agent_id(agent))


@get("/api/pairings", opt=OWNER)
async def list_pairings(request: ApiRequest, limit: Limit = PAGE_DEFAULT, offset: Offset = 0) -> PairingList:
    """The paired Telegram chats, newest first."""
    return telegram.page(request.store.db, Page(limit, offset))


@delete("/api/pairings/{id:str}", opt=OWNER, status_code=200)
async def unpair(request: ApiRequest, id: Id) -> Deleted:
    """Make a chat, given by its id, a stranger again."""
    if not re.fullmatch(r"-?[0-9]{1,18}", id):
        raise NotFound(f"{id!r} is no chat's id. See `turnlog telegram list`.")
    await request.store.write(request.actor, telegram.unpair, int(id))
    return Deleted()
