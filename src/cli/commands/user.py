"""`turnlog user`."""

from typing import Annotated

from cyclopts import App, Parameter

from ..arguments import FREE_TEXT, Connected, Json, Yes
from ..display.output import answer
from ..stdin import confirm

app = App(name="user")


@app.command
async def rm(
    user: Annotated[str, FREE_TEXT, Parameter(help="The user's id, exactly as the application gave it.")],
    /,
    *,
    yes: Yes = False,
    json: Json = False,
    client: Connected,
) -> None:
    """Erase an end user's conversations, folders and results, and revoke their tokens."""
    if not yes:
        confirm(await client.preview_delete_user(user))
    answer(await client.delete_user(user), json, "Erased the user.")
