"""A trigger: a message that is sent on a schedule."""

import re
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from ..formats.phrases import short
from ..wire.errors import InvalidRequest
from .base import Event, Id, Name, TextId, Value
from .names import Names
from .run import StoredScope

TriggerKind = Literal["interval", "cron"]
_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_SHORTHANDS |= {"@midnight": "0 0 * * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *"}
_TO_SUNDAY = re.compile(r"\b([1-6]|MON|TUE|WED|THU|FRI|SAT)-(?:SUN|0)\b", re.IGNORECASE)


class Timing(Value, frozen=True):
    kind: TriggerKind
    interval_sec: int | None
    cron_expr: Name | None
    timezone: Name | None


class TriggerEvent(Event, frozen=True):
    trigger_id: Id
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"trigger:{self.trigger_id}"


class TriggerSet(TriggerEvent, frozen=True):
    """A schedule was made or changed. `nextAt` is null while it is disabled."""

    type = "trigger.set"
    timing: Timing
    message: TextId
    scope: StoredScope
    conversation_id: Id | None
    next_at: int | None

    def sentence(self, names: Names) -> str:
        return f"Set schedule {short(self.trigger_id)} of {names.agent(self.agent_id)}."


class TriggerFired(TriggerEvent, frozen=True):
    """An occurrence was created: a run, or else the reason why its input was refused."""

    type = "trigger.fired"
    due_at: int
    next_at: int | None
    run_id: Id | None
    reason: TextId | None

    def sentence(self, names: Names) -> str:
        return f"Fired schedule {short(self.trigger_id)} of {names.agent(self.agent_id)}."


class TriggerMoved(TriggerEvent, frozen=True):
    """The clock had been changed, so a schedule got another next time."""

    type = "trigger.moved"
    next_at: int

    def sentence(self, names: Names) -> str:
        return f"Moved schedule {short(self.trigger_id)} of {names.agent(self.agent_id)} after a change of the clock."


class TriggerDeleted(TriggerEvent, frozen=True):
    """A schedule was removed."""

    type = "trigger.deleted"

    def sentence(self, names: Names) -> str:
        return f"Deleted schedule {short(self.trigger_id)} of {names.agent(self.agent_id)}."


def valid_timing(kind: TriggerKind, interval_sec: int | None, cron_expr: str | None, zone: str | None) -> Timing:
    if (interval_sec is not None, cron_expr is not None) != (kind == "interval", kind == "cron"):
        raise InvalidRequest("An interval schedule takes `intervalSec`, and a cron schedule takes `cronExpr`.")
    if cron_expr is None:
        return Timing(kind, interval_sec, None, None)
    cron_expr = " ".join(cron_expr.split())
    return Timing(kind, None, _SHORTHANDS.get(cron_expr.lower(), cron_expr), zone or "UTC")


def _for_cronsim(timing: Timing) -> str:
    """cronsim reads SUN as 0, so a range of days that ends with it would run backwards."""
    *fields, days = (timing.cron_expr or "").split(" ")
    return " ".join([*fields, _TO_SUNDAY.sub(r"\1-7", days)])


def following(timing: Timing, anchor: int, after: int) -> int:
    """The first time later than `after`, so all that were missed merge. An interval keeps in step with `anchor`."""
    if timing.interval_sec:
        step = timing.interval_sec * 1000
        return anchor + ((after - anchor) // step + 1) * step
    try:
        # In an hour that the clocks repeat, cronsim can answer with the first pass through it, which is over.
        for moment in CronSim(
            _for_cronsim(timing), datetime.fromtimestamp(after / 1000, ZoneInfo(timing.timezone or ""))
        ):
            if (at := round(moment.timestamp() * 1000)) > after:
                return at
        cause = "it never comes"
    except (CronSimError, ValueError) as error:
        cause = str(error).lower()
    raise InvalidRequest(
        f"{timing.cron_expr!r} is no usable cron expression: {cause}. Mondays at 6:00 is '0 6 * * MON'."
    )


def latest(timing: Timing, due: int, now: int) -> int:
    """The last of the times from `due` up to `now`."""
    if timing.interval_sec:
        return now - (now - due) % (timing.interval_sec * 1000)
    if following(timing, due, due) > now:
        return due
    start = datetime.fromtimestamp(now // 1000 + 1, ZoneInfo(timing.timezone or ""))
    times = (round(moment.timestamp() * 1000) for moment in CronSim(_for_cronsim(timing), start, reverse=True))
    return max(due, next((at for at in times if at <= now), due))
