"""The log as a filtered timeline.

Events never change, so this needs neither a snapshot nor its lock. It reads a page at a time, and holds nothing while
it waits for new events or for a slow reader such as a pager.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ...events import policy
from ...events.base import agent_actor
from ...events.policy import PolicyEvent, PolicyJoined
from ...storage import log
from ...storage.database import Db
from ...wire.events import LoggedEvent
from ..moments import Moment, require_reached
from . import finding
from .events import topics_named
from .reading import Facts, read
from .sentences import Entry, entry

PAGE_EVENTS = 1000
POLL_SECONDS = 0.2


class Filter(NamedTuple):
    """What a person asked for. An event has to meet all that is given."""

    agent: str | None = None
    conversation: str | None = None
    result: str | None = None
    type: str | None = None
    since: Moment | None = None
    until: Moment | None = None

    def positions(self, last: int) -> tuple[int, int]:
        """What matches lies after the first of these, and up to the second."""
        after = max(self.since.value - 1, 0) if self.since and self.since.is_position else 0
        return after, min(self.until.value, last) if self.until and self.until.is_position else last

    def covers(self, at: int) -> bool:
        early = self.since and not self.since.is_position and at < self.since.value
        return not (early or (self.until and not self.until.is_position and at > self.until.value))


def pages(db: Db, wanted: Filter, limit: int | None = None, *, follow: bool = False) -> Iterator[list[Entry]]:
    """The matching events, oldest first. `limit` keeps the newest of those that are there now."""
    matcher = _Matcher(db, wanted)
    after, last = wanted.positions(log.head(db)[0])
    if limit is not None:
        found = islice(matcher.backwards(after, last), limit)
        after = min((event.position - 1 for event in found), default=last)
    while after < last or follow:
        if after < last:
            facts, end = Facts(db), min(after + PAGE_EVENTS, last)
            yield [entry(facts, event) for event in matcher.between(facts, after, end)]
            after = end
        else:
            time.sleep(POLL_SECONDS)
            last = log.head(db)[0]


def newest(db: Db, wanted: Filter, count: int, last: int) -> list[Entry]:
    """The matching events up to a position, newest first."""
    facts, found = Facts(db), _Matcher(db, wanted).backwards(*wanted.positions(last))
    return [entry(facts, event) for event in islice(found, count)]


class _Matcher:
    def __init__(self, db: Db, wanted: Filter) -> None:
        require_reached(db, wanted.since, wanted.until)
        self._db, self._wanted = db, wanted
        self._topics = None if wanted.type is None else set(topics_named(wanted.type))
        given = {"agent": wanted.agent, "conversation": wanted.conversation, "result": wanted.result}
        self._ids = {f"{kind}Id": finding.ids_named(db, kind, text) for kind, text in given.items() if text is not None}
        self._agents = self._ids.pop("agentId", set())
        self._actors = set(map(agent_actor, self._agents))

    def between(self, facts: Facts, after: int, end: int) -> list[LoggedEvent]:
        records = [record for record in log.records(self._db, after, end - after) if record.position <= end]
        events = (read(record) for record in records if self._topics is None or record.topic in self._topics)
        return [event for event in events if self._wanted.covers(event.at) and self._concerns_wanted(facts, event)]

    def backwards(self, after: int, last: int) -> Iterator[LoggedEvent]:
        for end in range(last, after, -PAGE_EVENTS):
            yield from reversed(self.between(Facts(self._db), max(end - PAGE_EVENTS, after), end))

    def _concerns_wanted(self, facts: Facts, event: LoggedEvent) -> bool:
        if not self._ids and not self._agents:
            return True
        about = facts.about(event)
        if any(about.get(field) not in ids for field, ids in self._ids.items()):
            return False
        if not self._agents or event.actor in self._actors:
            return True
        if event.type.startswith("policy."):
            return not self._agents.isdisjoint(_ruled_by(facts, event))
        return not self._agents.isdisjoint([about.get("agentId"), about.get("senderId")])


def _ruled_by(facts: Facts, event: LoggedEvent) -> list[str | None]:
    """The parties whose rules a policy event changed."""
    parties = [event.data.get("agentId")]
    if event.type != PolicyJoined.type:  # which names no other Agent
        with suppress(LookupError):
            *earlier, change = facts.earlier(PolicyEvent, event.stream, event.position + 1)
            parties += [party for pair in policy.changes(policy.before(change, earlier), change) for party in pair]
    return parties
