"""How a result, a conversation or a held call came to be."""

from collections.abc import Iterable
from typing import NamedTuple

from ...events import policy
from ...events.policy import USER, PolicyEvent
from ...events.result import ResultErased, ResultPublished, ResultReclaimed, ResultReleased
from ...storage import log
from ...storage.home import Home
from ...wire.base import Wire
from ...wire.errors import Damaged, NotFound
from ...wire.events import LoggedEvent
from ...wire.results import Result
from ...wire.runs import SOURCE_TOOLS
from ..maintenance.snapshot import snapshot
from . import finding
from .held_calls import ToolStory, tool_story
from .reading import Facts, read
from .sentences import Entry, NamesAt, entry
from .turns import HoldStory, RunStory, hold_story, payloads, run_story


class PolicyStory(Wire, frozen=True):
    """The revision that was in force at the delivery, what it said of this Agent's files, and the event that set it."""

    revision: int
    rule: str
    change: Entry | None


class EarlierRuns(Wire, frozen=True):
    """The conversation's runs that read a source, oldest first, and how many more may have but cannot be read."""

    queried: list[RunStory]
    unreadable: int


class ResultStory(Wire, frozen=True, tag="result", tag_field="kind"):
    """`status` is held, released, deleted or reclaimed. `led_by` are the runs that caused its own, oldest first."""

    result: Result
    status: str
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


class _Mentions(NamedTuple):
    """`holds` are approvals' streams, by the id of the result, or else of the run, that they held."""

    events: list[LoggedEvent]
    holds: dict[str, str]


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
            return Explanation([_result_story(facts, home, about["resultId"])])
        return Explanation([_conversation_story(facts, home, about["conversationId"])])


def of_hash(home: Home, sha256: str) -> Explanation:
    with snapshot(home) as db:
        facts = Facts(db)
        if found := finding.results_with(db, sha256):
            return Explanation([_result_story(facts, home, result_id) for result_id in found])
    raise NotFound(
        f"No result has this file's bytes (SHA-256 {sha256}). It was not delivered here, or has been changed since. "
        "To look for it by name, use `turnlog audit log --result NAME`."
    )


def _result_story(facts: Facts, home: Home, result_id: str) -> ResultStory:
    own, typed = facts.stream(f"result:{result_id}"), payloads(facts, f"result:{result_id}")
    file: ResultPublished = typed[ResultPublished].data
    run = facts.stream(f"run:{file.run_id}") or own
    # A hold is requested while its run is open, so only that stretch of the log is searched.
    end = run[-1].position if run[-1].type == "run.settled" else log.head(facts.db)[0]
    holds = _mentioning(facts, "runId", file.run_id, run[0].position, end).holds
    held = [event for key in (file.run_id, result_id) if key in holds for event in facts.stream(holds[key])]

    led_by, links = _causes(facts, run[0])
    sent = _mentioning(facts, "resultId", result_id, own[0].position, log.head(facts.db)[0]).events
    links += [step for event in sent if event.type == "send.requested" for step in facts.stream(event.stream)]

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
    )
    return ResultStory(
        receipt,
        "reclaimed" if ResultReclaimed in times else status,
        facts.name("agent", file.agent_id, own[0].position),
        facts.name("conversation", file.conversation_id),
        _earlier_runs(facts, home, file.conversation_id, own[0].position, [*led_by, file.run_id]),
        [run_story(facts, home, run_id, None) for run_id in led_by],
        run_story(facts, home, file.run_id, holds.get(file.run_id)),
        _policy_story(facts, file, own[0].position),
        hold_story(facts, holds.get(result_id)),
        _entries(facts, [*links, *run, *own, *held, *team_gone, *agent_gone]),
    )


def _earlier_runs(facts: Facts, home: Home, conversation_id: str, position: int, told: list[str]) -> EarlierRuns:
    """The earlier runs that read a source: a file is often made of rows that one of them fetched."""
    began = min((event.position for event in facts.stream(f"conversation:{conversation_id}")), default=1)
    queried, unreadable = [], 0
    for event in _mentioning(facts, "conversationId", conversation_id, began, position).events:
        if event.type != "run.started" or not event.data.get("sourceIds") or event.data["runId"] in told:
            continue
        try:
            run = run_story(facts, home, event.data["runId"], None)
        except Damaged:
            run = None
        if run is None or run.unavailable:
            unreadable += 1
        elif any(call.name in SOURCE_TOOLS for call in run.tool_calls):
            queried.append(run)
    return EarlierRuns(queried, unreadable)


def _causes(facts: Facts, accepted: LoggedEvent) -> tuple[list[str], list[LoggedEvent]]:
    """The runs that led to a run through pauses, jobs and wakes, oldest first, and the events of that way."""
    origin, cause = accepted.data.get("origin"), accepted.data.get("causeId")
    if paused := accepted.data.get("continues"):
        origin, cause = None, paused
    if origin == "schedule":
        plans = [
            e for e in facts.stream(f"trigger:{cause}") if e.type == "trigger.set" and e.position < accepted.position
        ]
        return [], plans[-1:] + _first_after(facts, f"trigger:{cause}", "trigger.fired", accepted.position)
    job = facts.stream(f"job:{cause}") if origin == "job" else []
    if not (earlier := facts.stream(f"run:{job[0].data['runId'] if job else cause}")):
        return [], []
    run_ids, events = _causes(facts, earlier[0])
    return [*run_ids, earlier[0].data["runId"]], [*events, *earlier, *job]


def _conversation_story(facts: Facts, home: Home, conversation_id: str) -> ConversationStory:
    payloads(facts, f"conversation:{conversation_id}")
    first = facts.stream(f"conversation:{conversation_id}")[0]
    agent_id = first.data["agentId"]
    events, holds = _mentioning(facts, "conversationId", conversation_id, first.position, log.head(facts.db)[0])
    run_ids = [event.data["runId"] for event in events if event.type == "run.accepted"]
    streams = {event.stream for event in events if event.type in ("result.published", "approval.requested")}
    events += [event for stream in streams for event in facts.stream(stream)]
    return ConversationStory(
        conversation_id,
        facts.name("conversation", conversation_id),
        agent_id,
        facts.name("agent", agent_id),
        [run_story(facts, home, run_id, holds.get(run_id)) for run_id in run_ids],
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


def _mentioning(facts: Facts, field: str, identity: str, start: int, end: int) -> _Mentions:
    needle = identity.encode()
    likely = (read(record) for record in log.records(facts.db, start - 1, end - start + 1) if needle in record.state)
    events = [event for event in likely if event.data.get(field) == identity]
    requests = (event for event in events if event.type == "approval.requested" and "tool" not in event.data)
    return _Mentions(events, {event.data["resultId"] or event.data["runId"]: event.stream for event in requests})


def _first_after(facts: Facts, stream: str, event_type: str, position: int) -> list[LoggedEvent]:
    return [event for event in facts.stream(stream) if event.type == event_type and event.position > position][:1]


def _entries(facts: Facts, events: Iterable[LoggedEvent]) -> list[Entry]:
    by_position = {event.position: event for event in events}
    return [entry(facts, by_position[position]) for position in sorted(by_position)]
