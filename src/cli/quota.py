"""`turnlog quota`."""

from math import ceil

from ..wire.limits import size_text
from ..wire.results import Quota
from .arguments import Connected, Json
from .display.output import answer, fields

BAR_COLUMNS = 30


async def quota(*, json: Json = False, client: Connected) -> None:
    """Show how much of the room for results is used."""
    found = await client.quota()
    values = {
        "Released": size_text(found.released_bytes),
        "Held": size_text(found.private_bytes),
        "Free": size_text(max(found.limit_bytes - found.used_bytes, 0)),
    }
    answer(found, json, quota_bar(found), fields(values))


def quota_bar(quota: Quota) -> str:
    used, limit = quota.used_bytes, quota.limit_bytes
    share = used / limit if used < limit else 1  # a lowered limit may lie under what is stored
    bar = ("█" * ceil(share * BAR_COLUMNS)).ljust(BAR_COLUMNS, "░")
    return f"{bar} {size_text(used)} of {size_text(limit)} used"
