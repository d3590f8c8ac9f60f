"""How a result, a conversation or a held call came to be."""

from collections import deque
from collections.abc import Iterable
from itertools import islice

from ...events import policy
from ...events.names import short
from ...events.policy import USER, PolicyEvent
from ...events.result import ResultErased, ResultPublished, ResultReclaimed, ResultReleased
from ...storage import blobs
from ...storage.home import Home
from ...wire.base import MAX_INTEGER, Wire
from ...wire.errors import Damaged, IntegrityFailed, NotFound
from ...wire.events import LoggedEvent
from ...wire.results import Result
from ...wire.runs import SOURCE_TOOLS
from ..maintenance.snapshot import snapshot
from . import finding
from .held_calls import ToolStory, tool_story
from .reading import Facts
from .sentences import Entry, NamesAt, entry
from .turns import HoldStory, RunStory, hold_story, payloads, run_story


class PolicyStory(Wire, frozen=True):
    """The revision that was in force at the delivery, what it said of this Agent's files, and the event that set it."""

    revision: int
    rule: str
    change: Entry | None


class EarlierRuns(Wire, frozen=True):
    """The conversation's runs that read a source, oldest first, and how many more may have but cannot be read.

    `since` is the result whose story, told just before, has those that are earlier still.
    """

    queried: list[RunStory]
    unreadable: int
    since: str | None


class ResultStory(Wire, frozen=True, tag="result", tag_field="kind"):
    """`status` is held, released, deleted or reclaimed. `led_by` are the runs that caused its own, oldest first.

    `intact` is false if the stored bytes are not the receipt's, and null once they are erased.
    """

    result: Result
    status: str
    intact: bool | None
    agent_name: str
    conversation_title: str
    earlier: EarlierRuns
    led_by: list[RunStory]
    run: RunStory
    policy: PolicyStory
    approval: HoldStory | None
    events: list[Entry]


class ConversationStory(Wire, frozen=True, tag="conversation", tag_field="kind"):
    id: str
    title: str
    agent_id: str
    agent_name: str
    runs: list[RunStory]
    events: list[Entry]


class Explanation(Wire, frozen=True):
    stories: list[ResultStory | ConversationStory | ToolStory]

    def alterations(self) -> list[str]:
        """What was found not to match its hash, as sentences."""
        found = []
        if events := {entry.position for story in self.stories for entry in story.events if not entry.intact}:
            found.append(f"The log was altered: the hash is wrong for {len(events)} of these events.")
        for story in self.stories:
            if isinstance(story, ResultStory) and story.intact is False:
                found.append(f"The stored bytes of result {short(story.result.id)} were altered.")
        if any(run.told and run.told.is_damaged for story in self.stories for run in _runs_in(story)):
            found.append("The stored instructions or notes of a run were altered.")
        return found


def _runs_in(story: ResultStory | ConversationStory | ToolStory) -> list[RunStory]:
    if isinstance(story, ResultStory):
        return [*story.earlier.queried, *story.led_by, story.run]
    return story.runs if isinstance(story, ConversationStory) else [story.run, *filter(None, [story.continued])]


def of_id(home: Home, given: str) -> Explanation:
    """The story of a result, a conversation or a held call. An approval's or a run's id leads to its own."""
    with snapshot(home) as db:
        stream = finding.stream_by_id(db, given, "result", "conversation", "approval", "run")
        if stream is None:
            raise NotFound(
                f"No result or conversation has an id that starts with {given!r}. "
                "`turnlog audit log` shows ids, and --file PATH finds a result by a copy of its file."
            )
        facts = Facts(db)
        payloads(facts, stream)
        about = facts.stream(stream)[0].data
        if about.get("tool"):
            return Explanation([tool_story(facts, home, stream)])
        if about.get("resultId"):
            return Explanation([result_story(facts, home, about["resultId"])])
        return Explanation([_conversation_story(facts, home, about["conversationId"])])


def of_hash(home: Home, sha256: str) -> Explanation:
    """Of several results of one conversation, each lists only the earlier turns since the one before it."""
    with snapshot(home) as db:
        facts, found, last = Facts(db), Explanation([]), dict[str, LoggedEvent]()
        for event in finding.mentioning(db, sha256, "has bytes"):
            conversation_id = event.data["conversationId"]
            found.stories.append(result_story(facts, home, event.data["resultId"], last.get(conversation_id)))
            last[conversation_id] = event
    if not found.stories:
        raise NotFound(
            f"No result has this file's bytes (SHA-256 {sha256}). It was not delivered here, or has been changed "
            "since. To look for it by name, use `turnlog audit log --result NAME`."
        )
    return found


def result_story(facts: Facts, home: Home, result_id: str, previous: LoggedEvent | None = None) -> ResultStory:
    own, typed = facts.stream(f"result:{result_id}"), payloads(facts, f"result:{result_id}")
    file: ResultPublished = typed[ResultPublished].data
    run = facts.stream(f"run:{file.run_id}") or own
    input_hold, hold = _hold(facts, run) if run is not own else None, _hold(facts, own)
    held = [event for stream in (input_hold, hold) if stream for event in facts.stream(stream)]

    led_by, links = _causes(facts, run[0])
    links += [step for event in finding.mentioning(facts.db, result_id, "sends") for step in facts.stream(event.stream)]

    team_gone = _first_after(facts, f"team:{file.team_id}", "team.deleted", own[0].position)
    agent_gone = _first_after(facts, f"agent:{file.agent_id}", "agent.deleted", own[0].position)
    times = {kind: payload.at for kind, payload in typed.items()}
    ends = [times[kind] for kind in (ResultErased, ResultReclaimed) if kind in times] + [e.at for e in team_gone]
    status = "deleted" if ends else "released" if ResultReleased in times else "held"
    receipt = Result(
        id=result_id,
        team_id=file.team_id,
        agent_id=file.agent_id,
        session_id=file.conversation_id,
        tool_call_id=file.tool_call_id,
        name=file.name,
        mime_type=file.mime_type,
        byte_length=file.byte_length,
        sha256=file.sha256,
        created_at=own[0].at,
        released_at=times.get(ResultReleased),
        deleted_at=ends[0] if ends else None,
        agent_name=facts.name("agent", file.agent_id, own[0].position),
    )
    return ResultStory(
        receipt,
        "reclaimed" if ResultReclaimed in times else status,
        None if ends else _bytes_are_intact(facts, receipt),
        receipt.agent_name,
        facts.name("conversation", file.conversation_id),
        _earlier_runs(facts, home, file.conversation_id, previous, own[0].position, [*led_by, file.run_id]),
        [run_story(facts, home, run_id, None) for run_id in led_by],
        run_story(facts, home, file.run_id, input_hold),
        _policy_story(facts, file, own[0].position),
        hold_story(facts, hold),
        _entries(facts, [*links, *run, *own, *held, *team_gone, *agent_gone]),
    )


def _earlier_runs(
    facts: Facts, home: Home, conversation_id: str, previous: LoggedEvent | None, position: int, shown: list[str]
) -> EarlierRuns:
    """The earlier runs that read a source: a file is often made of rows that one of them fetched."""
    queried, unreadable, after = [], 0, previous.position if previous else 0
    for event in finding.mentioning(facts.db, conversation_id, "had sources in", after, position):
        if event.data["runId"] in shown:
            continue
        try:
            run = run_story(facts, home, event.data["runId"], None)
        except Damaged:
            run = None
        if run is None or run.unavailable:
            unreadable += 1
        elif any(call.name in SOURCE_TOOLS for call in run.tool_calls):
            queried.append(run)
    return EarlierRuns(queried, unreadable, previous.data["resultId"] if previous else None)


def _causes(facts: Facts, accepted: LoggedEvent) -> tuple[list[str], list[LoggedEvent]]:
    """The runs that led to a run through pauses, jobs and wakes, oldest first, and the events of that way."""
    origin, cause = accepted.data.get("origin"), accepted.data.get("causeId")
    if paused := accepted.data.get("continues"):
        origin, cause = None, paused
    if origin == "schedule":
        plans = finding.mentioning(facts.db, str(cause), "plans", before=accepted.position)
        run_id, at = accepted.data["runId"], accepted.position
        fired = finding.next_about_run(facts.db, "trigger.fired", run_id, at, MAX_INTEGER)
        return [], [*plans[-1:], *islice(fired, 1)]
    job = facts.stream(f"job:{cause}") if origin == "job" else []
    if not (earlier := facts.stream(f"run:{job[0].data['runId'] if job else cause}")):
        return [], []
    run_ids, events = _causes(facts, earlier[0])
    return [*run_ids, earlier[0].data["runId"]], [*events, *earlier, *job]


def _conversation_story(facts: Facts, home: Home, conversation_id: str) -> ConversationStory:
    payloads(facts, f"conversation:{conversation_id}")
    first = facts.stream(f"conversation:{conversation_id}")[0]
    agent_id = first.data["agentId"]
    events = finding.mentioning(facts.db, conversation_id, "in")
    runs = [event for event in events if event.type == "run.accepted"]
    openers = [first, *runs, *(event for event in events if event.type in ("result.published", "approval.requested"))]
    events += [event for opener in openers for event in facts.stream(opener.stream)]
    return ConversationStory(
        conversation_id,
        facts.name("conversation", conversation_id),
        agent_id,
        facts.name("agent", agent_id),
        [run_story(facts, home, run.data["runId"], _hold(facts, facts.stream(run.stream))) for run in runs],
        _entries(facts, events + _first_after(facts, f"agent:{agent_id}", "agent.deleted", first.position)),
    )


def _policy_story(facts: Facts, file: ResultPublished, position: int) -> PolicyStory:
    # By position, because a Team's id and so its revisions can be used again.
    stream = f"policy:{file.team_id}"
    try:
        events = facts.earlier(PolicyEvent, stream, position)
        in_force = events[-1].applied_to(policy.before(events[-1], events[:-1]))
    except LookupError:
        return PolicyStory(file.policy_revision, "not in the log", None)
    posture = policy.posture(in_force, file.agent_id, USER)
    rule = policy.rule_text(NamesAt(facts, stream, position), file.agent_id, USER, posture)
    return PolicyStory(file.policy_revision, rule, entry(facts, facts.stream(stream)[len(events) - 1]))


def _hold(facts: Facts, own: list[LoggedEvent]) -> str | None:
    """The stream of the approval that held a result, or a run's input. No view is asked: none may hide a decision."""
    first = own[0]
    if first.type == "run.accepted" and not first.data["held"]:
        return None
    # A hold is requested before its run ends, and before what it holds goes on.
    goes_on = ("result.released", "run.queued")
    ends = [e.position for e in own if e.type in goes_on]
    ends += [e.position for e in facts.stream(f"run:{first.data['runId']}") if e.type == "run.settled"]
    for event in finding.next_about_run(
        facts.db, "approval.requested", first.data["runId"], first.position, min(ends, default=MAX_INTEGER)
    ):
        if "tool" not in event.data and event.data["resultId"] == first.data.get("resultId"):
            return event.stream
    return None


def _bytes_are_intact(facts: Facts, receipt: Result) -> bool:
    try:
        deque(blobs.checked_chunks(facts.db, receipt), maxlen=0)
    except IntegrityFailed:
        return False
    return True


def _first_after(facts: Facts, stream: str, event_type: str, position: int) -> list[LoggedEvent]:
    return [event for event in facts.stream(stream) if event.type == event_type and event.position > position][:1]


def _entries(facts: Facts, events: Iterable[LoggedEvent]) -> list[Entry]:
    by_position = {event.position: event for event in events}
    return [entry(facts, by_position[position]) for position in sorted(by_position)]
