"""What a workload sent, what it heard, and whether a home agrees with that."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tests.crash.answers import logged
from tests.crash.background import check_background


@dataclass(frozen=True)
class Logged:
    """The effect of a request that appends one such event. Requests with equal effects are counted together."""

    type: str
    key: str = field(repr=False)
    fields: dict = field(compare=False)

    def __call__(self, seen):
        return len(logged(seen, self.type, **self.fields))


def event(event_type, **fields):
    return Logged(event_type, json.dumps(fields), fields)


def uncounted(seen):
    """The effect of a request that the log cannot tell from others. Only its checks apply."""


@dataclass(eq=False)
class Entry:
    """One request. `reply` is its answer, or a stream's last frame.

    `effect(seen)` counts how often it happened, or gives None if a later deletion has rightly erased the evidence.
    """

    method: str
    path: str
    body: dict | None
    effect: object = field(repr=False)
    checks: tuple = field(repr=False)
    outcome: str = "unanswered"
    reply: dict = field(default_factory=dict)
    retried: bool = False

    @property
    def repeatable(self):
        return "requestId" in (self.body or {})


class Ledger:
    def __init__(self):
        self.entries = []
        self.erasable = set()  # paths of Agents whose old requests cannot be repeated
        self._counted = {}

    async def send(self, api, method, path, body, effect, checks):
        entry = Entry(method, path, body, effect, checks)
        self.entries.append(entry)
        await self._ask(api, entry)
        return entry

    async def retry(self, api):
        """Send each unanswered request that has a request id again."""
        for entry in self.entries:
            if entry.outcome == "unanswered" and entry.repeatable and not entry.retried:
                entry.retried = True
                await self._ask(api, entry)

    def outcomes(self):
        return Counter(entry.outcome for entry in self.entries)

    def acknowledged(self):
        """Each with its reply as heard by now. A stream is acknowledged before its last frame comes."""
        return {entry: entry.reply for entry in self.entries if entry.outcome == "acknowledged"}

    def check(self, seen, promised=None):
        """`promised` narrows what must be there, for a copy of the home that was taken earlier."""
        promised = self.acknowledged() if promised is None else promised
        check_background(seen)
        by_effect = defaultdict(list)
        for entry in self.entries:
            by_effect[entry.effect].append(entry)
        for effect, entries in by_effect.items():
            if (count := effect(seen)) is None:
                continue
            assert count >= sum(entry in promised for entry in entries), f"Acknowledged but lost: {entries}"
            assert count >= self._counted.get(effect, 0), f"There at the last check, and now lost: {entries}"
            most = sum(entry.outcome != "refused" for entry in entries)
            assert count <= most, f"{'Done twice' if most else 'Refused but there'}: {entries}"
            self._counted[effect] = count
        for entry, reply in promised.items():
            for check in entry.checks:
                try:
                    check(seen, reply)
                except AssertionError as error:
                    error.add_note(f"After {entry}")
                    raise

    async def _ask(self, api, entry):
        """A status line is an answer, even if the rest is cut off."""
        async with api.stream(entry.method, entry.path, json=entry.body) as response:
            # A 404 here means that the Agent was deleted, perhaps after the request took effect.
            if not (response.status_code == 404 and entry.repeatable):
                entry.outcome = "acknowledged" if response.is_success else "refused"
            text = (await response.aread()).decode()
        assert response.status_code < 500 and response.status_code not in (401, 405, 413), (entry, text)
        if text.strip():
            entry.reply = json.loads(text.strip().rpartition("\n")[2])
