"""What a report holds. Its events come from the log alone, and it has no message, argument or reason."""

from collections.abc import Iterator
from typing import NamedTuple

from ...events.catalog import EVENTS
from ...projections import projector
from ...storage import log
from ...storage.database import Db
from ...storage.home import Home
from ...wire.checks import Report as Verdict
from ...wire.errors import Damaged
from ...wire.events import LoggedEvent
from ...wire.usage import UsageReport
from .. import moments
from ..audit.reading import Facts, read
from ..audit.sentences import Entry, entry
from ..audit.timeline import Filter
from ..maintenance.snapshot import connected, replay, snapshot
from ..maintenance.verify import verify
from ..progress import Progress, quietly
from ..usage import reports as usage


class Section(NamedTuple):
    """`types` are types or families of event. `kinds` keeps only the approvals or sends of those kinds of thing."""

    title: str
    types: tuple[str, ...]
    kinds: tuple[str, ...] = ()

    def takes(self, event_type: str) -> bool:
        return event_type in self.types or event_type.partition(".")[0] in self.types


_LAPSED = ("approval.cancelled", "approval.expired")
_DECIDED = ("approval.delivering", "approval.denied", *_LAPSED)
_ERASED = ("conversation.purged", "conversation.rewritten", "conversations.cleared", "uploads.erased", "user.erased")
_DELETED = ("note.deleted", "result.deleted", "result.reclaimed", "agent.deleted", "team.deleted")
SECTIONS = (
    Section("Files made", ("result.published",)),
    Section("Files held", ("approval.requested",), ("result",)),
    Section("Files approved", ("approval.delivering",), ("result",)),
    Section("Files denied", ("approval.denied",), ("result",)),
    Section("Files left undecided", _LAPSED, ("result",)),
    Section("Files taken", ("result.accessed", "approval.inspected")),
    Section("Files sent to Telegram", ("send.started",), ("file",)),
    Section("Tool calls decided", _DECIDED, ("tool",)),
    Section("Messages decided", _DECIDED, ("input", "message")),
    Section("Policy changes", ("policy", "agent.confinement_changed")),
    Section("Credential changes", ("token", "key", "telegram.paired", "telegram.unpaired", "home.restored")),
    Section("Erasures", (*_ERASED, *_DELETED)),
)


class Row(NamedTuple):
    """`subject` is the name of the file or the tool, and `sha256` the file's."""

    event: Entry
    agent: str | None
    subject: str | None
    sha256: str | None


class Cost(NamedTuple):
    by_agent: UsageReport
    by_model: UsageReport


class Report(NamedTuple):
    """`cost` is None if damage keeps it from being counted. The `verdict` is on the whole home, not on the period."""

    made_at: int
    since: moments.Moment | None
    until: moments.Moment | None
    sections: dict[str, list[Row]]
    cost: Cost | None
    verdict: Verdict


def gather(home: Home, since: str | None, until: str | None, now: int, progress: Progress = quietly) -> Report:
    start, end = moments.period(since, until, now)
    with connected(home) as db:  # before the long check
        moments.require_reached(db, start, end)
    verdict = verify(home, progress=progress)
    sections: dict[str, list[Row]] = {section.title: [] for section in SECTIONS}
    with snapshot(home) as db:
        facts = Facts(db)
        for event in _events(db, Filter(since=start, until=end), verdict.head.position):
            for section in SECTIONS:
                if section.takes(event.type) and _is_of_kind(facts, event, section.kinds):
                    sections[section.title].append(_row(facts, event))
        return Report(now, start, end, sections, _cost(db, since, until, now, verdict, progress), verdict)


def _events(db: Db, wanted: Filter, head: int) -> Iterator[LoggedEvent]:
    after, last = wanted.positions(head)
    topics = [topic for topic, kind in EVENTS.items() if any(section.takes(kind.type) for section in SECTIONS)]
    events = (read(record) for record in log.records(db, after, topics=topics) if record.position <= last)
    return (event for event in events if wanted.covers(event.at))


def _is_of_kind(facts: Facts, event: LoggedEvent, kinds: tuple[str, ...]) -> bool:
    return not kinds or facts.about(event).get("kind" if event.type.startswith("send.") else "payloadKind") in kinds


def _row(facts: Facts, event: LoggedEvent) -> Row:
    # A policy's stream is a whole Team's, so the Agent that opened it is not the one concerned.
    about = event.data if event.type.startswith("policy.") else facts.about(event)
    agent = facts.name("agent", about["agentId"], event.position) if about.get("agentId") else None
    published = facts.stream(f"result:{about['resultId']}")[:1] if about.get("resultId") else []
    subject = published[0].data if published else about.get("tool") or {}
    return Row(entry(facts, event), agent, subject.get("name"), subject.get("sha256"))


def _cost(db: Db, since: str | None, until: str | None, now: int, verdict: Verdict, progress: Progress) -> Cost | None:
    if not (verdict.ok and projector.are_current(db)):  # only then may the stored views be wrong
        try:
            replay(db, progress)
        except Damaged:
            return None
    return Cost(usage.report(db, now, "agent", since, until, None), usage.report(db, now, "model", since, until, None))
