"""`turnlog quota`."""

from ...wire.limits import size_text
from ..arguments import Connected, Json
from ..display.output import answer, fields
from ..display.quota import quota_bar


async def quota(*, json: Json = False, client: Connected) -> None:
    """Show how much of the room for results is used."""
    found = await client.quota()
    values = {
        "Released": size_text(found.released_bytes),
        "Held": size_text(found.private_bytes),
        "Free": size_text(max(found.limit_bytes - found.used_bytes, 0)),
    }
    answer(found, json, quota_bar(found), fields(values))
