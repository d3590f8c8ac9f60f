"""What models were used for, and what it cost. Money is counted in whole billionths of a US dollar."""

from typing import Literal

from ..formats.phrases import counted, short
from ..wire.usage import dollars
from .base import Event, Id, Name, Value
from .names import Names

NANO_PER_USD = 10**9
REQUEST_TOKENS = 10**9
LIMIT_SPENT = "The Agent has spent its daily limit"  # how the reason of a stopped run begins

Purpose = Literal["run", "compact", "review", "test"]


class Charge(Value, frozen=True):
    """What one model counted. `inputTokens` includes the cached ones, and an unknown price is null."""

    model: Name
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_nano_usd: int | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def plausible_tokens(claimed: int) -> int:
    """A server or a file may claim any number, and sums must fit the database."""
    return min(max(claimed, 0), REQUEST_TOKENS)


class UsageRecorded(Event, frozen=True):
    """A request to a model ended, well or not. Its cost is in billionths of a US dollar, or null if unknown."""

    type = "usage.recorded"
    agent_id: Id
    run_id: Id | None
    purpose: Purpose
    charge: Charge

    @property
    def stream(self) -> str:
        return f"usage:{self.agent_id}"

    def sentence(self, names: Names) -> str:
        charge = self.charge
        tokens = counted(charge.tokens, "token")
        work = f"run {short(self.run_id)}" if self.run_id else f"a {self.purpose}"
        cost = "an unknown price" if charge.cost_nano_usd is None else dollars(as_usd(charge.cost_nano_usd))
        return f"Used {tokens} of {charge.model} in {work} of {names.agent(self.agent_id)}, for {cost}."


class DailyLimitReached(Event, frozen=True):
    """An Agent has spent its `dailyCostUsd`. This is recorded once a day at most."""

    type = "usage.limit_reached"
    agent_id: Id
    limit_nano_usd: int
    spent_nano_usd: int

    @property
    def stream(self) -> str:
        return f"usage:{self.agent_id}"

    def sentence(self, names: Names) -> str:
        spent, limit = dollars(as_usd(self.spent_nano_usd)), dollars(as_usd(self.limit_nano_usd))
        return f"Stopped the model calls of {names.agent(self.agent_id)} for the day: it has spent {spent} of {limit}."


def as_usd(nano_usd: int | None) -> float | None:
    return None if nano_usd is None else nano_usd / NANO_PER_USD


def as_nano_usd(usd: float | None) -> int | None:
    return None if usd is None else round(usd * NANO_PER_USD)
