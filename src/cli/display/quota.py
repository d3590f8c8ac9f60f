"""The quota as a bar."""

from math import ceil

from ...wire.limits import size_text
from ...wire.results import Quota

BAR_COLUMNS = 30


def quota_bar(quota: Quota) -> str:
    used, limit = quota.used_bytes, quota.limit_bytes
    share = used / limit if used < limit else 1  # a lowered limit may lie under what is stored
    bar = ("█" * ceil(share * BAR_COLUMNS)).ljust(BAR_COLUMNS, "░")
    return f"{bar} {size_text(used)} of {size_text(limit)} used"
