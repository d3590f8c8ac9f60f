"""Counting a request to a model, and holding an Agent to its daily limit."""

from datetime import date, datetime, time, timedelta

from ...events.usage import LIMIT_SPENT, DailyLimitReached, UsageRecorded, as_usd
from ...projections import agents, usage
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.usage import dollars
from ..outbox import outbox


def record(tx: Transaction, used: UsageRecorded) -> None:
    tx.emit([used])
    announce_if_spent(tx, used.agent_id)


def limit_reached(db: Db, agent_id: str, now: int) -> DailyLimitReached | None:
    """Each request is counted as it ends, so this includes what runs in progress have spent."""
    limit = agents.get(db, agent_id).profile.limits.daily_cost_nano_usd if agents.find_id(db, agent_id) else None
    if limit is None:
        return None
    spent = usage.spent_nano_usd(db, agent_id, *_day_of(now))
    return DailyLimitReached(agent_id, limit, spent) if spent >= limit else None


def announce_if_spent(tx: Transaction, agent_id: str) -> None:
    reached = limit_reached(tx.db, agent_id, tx.now)
    if reached and not usage.reached_limit(tx.db, agent_id, *_day_of(tx.now)):
        tx.emit([reached])
        name = agents.get(tx.db, agent_id).profile.name
        outbox.announce(tx, agent_id, "text", f"{name}: {reason(reached, tx.now)}")


def reason(reached: DailyLimitReached, now: int) -> str:
    spent, limit = dollars(as_usd(reached.spent_nano_usd)), dollars(as_usd(reached.limit_nano_usd))
    return (
        f"{LIMIT_SPENT} ({spent} of {limit}), so its model is not called before midnight {zone_at(now)}. "
        "To go on sooner, raise its limits.dailyCostUsd."
    )


def zone_at(now: int) -> str:
    return datetime.fromtimestamp(now / 1000).astimezone().strftime("%Z")


def _day_of(now: int) -> tuple[int, int]:
    """The first and last millisecond of the day, in the daemon's time zone."""
    midnight = datetime.combine(date.fromtimestamp(now / 1000), time())
    return int(midnight.timestamp()) * 1000, int((midnight + timedelta(1)).timestamp()) * 1000 - 1
