from typing import Literal

from .base import Wire
from .runs import Usage

Grouping = Literal["day", "model", "agent"]


class UsageTotal(Usage, frozen=True):
    """`costUsd` leaves out the `unpricedTokens`, and is null if there are no others."""

    unpriced_tokens: int = 0


class UsageRow(UsageTotal, frozen=True, kw_only=True):
    """`key` is a date, a model or an Agent's id. `name` is the same, but an Agent's name in place of its id."""

    key: str
    name: str


class UsageReport(Wire, frozen=True):
    """Days come oldest first, and models and Agents dearest first. A day is one of the daemon's `timezone`."""

    rows: list[UsageRow]
    total: UsageTotal
    timezone: str


def dollars(usd: float | None) -> str:
    """An amount for people. One request often costs less than a cent, which must not read as nothing."""
    if usd is None:
        return "unknown"
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:,.2f}" if usd >= 1 or usd == round(usd, 2) else f"${usd:.4f}"
