from typing import Annotated
from urllib.parse import unquote

from litestar import delete, get
from litestar.params import PathParameter

from ...services.lifecycle import deleting, removals
from ...wire.base import Deleted
from ...wire.removals import Removal
from ..access import OWNER
from ..request import ApiRequest

UserId = Annotated[str, PathParameter(description="The end user's id, compared exactly")]


@delete("/api/users/{user:str}", opt=OWNER, status_code=200)
async def delete_user(request: ApiRequest, user: UserId) -> Deleted:
    """Erase an end user's conversations, folders and results' bytes, and revoke their tokens."""
    await (await request.swept()).erase(request.actor, deleting.delete_user, unquote(user))
    return Deleted()


@get("/api/users/{user:str}/removal", opt=OWNER)
async def preview_user_removal(request: ApiRequest, user: UserId) -> Removal:
    """What erasing an end user would take and leave."""
    return await request.store.read_in_thread(removals.of_user, request.store.home, unquote(user))
