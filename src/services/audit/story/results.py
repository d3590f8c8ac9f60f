"""A result, from the request to its deletion."""

from collections import deque
from itertools import islice

from ....events import policy
from ....events.policy import USER, PolicyEvent
from ....events.result import ResultErased, ResultPublished, ResultReclaimed, ResultReleased
from ....storage import blobs
from ....storage.home import Home
from ....wire.base import MAX_INTEGER, Wire
from ....wire.errors import Damaged, IntegrityFailed
from ....wire.events import LoggedEvent
from ....wire.results import Result
from ....wire.runs import SOURCE_TOOLS
from .. import finding
from ..reading import Facts
from ..sentences import Entry, NamesAt, entry, in_order
from .turns import HoldStory, RunStory, hold_of, hold_story, payloads, run_story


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


def result_story(facts: Facts, home: Home, result_id: str, previous: LoggedEvent | None = None) -> ResultStory:
    own, typed = facts.stream(f"result:{result_id}"), payloads(facts, f"result:{result_id}")
    file: ResultPublished = typed[ResultPublished].data
    run = facts.stream(f"run:{file.run_id}") or own
    input_hold, hold = hold_of(facts, run) if run is not own else None, hold_of(facts, own)
    held = [event for stream in (input_hold, hold) if stream for event in facts.stream(stream)]

    led_by, links = _causes(facts, run[0])
    links += [step for event in finding.mentioning(facts.db, result_id, "sends") for step in facts.stream(event.stream)]

    team_gone = facts.later(f"team:{file.team_id}", "team.deleted", own[0].position)
    agent_gone = facts.later(f"agent:{file.agent_id}", "agent.deleted", own[0].position)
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
        in_order(facts, [*links, *run, *own, *held, *team_gone, *agent_gone]),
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


def _bytes_are_intact(facts: Facts, receipt: Result) -> bool:
    try:
        deque(blobs.checked_chunks(facts.db, receipt), maxlen=0)
    except IntegrityFailed:
        return False
    return True
