"""Times, which are kept as milliseconds since 1970. An imported file or a damaged event may hold any number."""

from datetime import UTC, datetime

LATEST_SHOWN = 2**33 * 1000
YEAR_9999 = 253_370_764_800_000  # a later time is no date


def utc(milliseconds: int) -> datetime:
    """To the second. What lies outside the years 1970 to 2242 becomes the nearer end."""
    return datetime.fromtimestamp(min(max(milliseconds, 0), LATEST_SHOWN) // 1000, UTC)


def utc_text(milliseconds: int) -> str:
    return utc(milliseconds).strftime("%Y-%m-%d %H:%M UTC")
