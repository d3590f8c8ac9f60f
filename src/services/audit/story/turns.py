"""One run's part in a story: what its events say, and what its transcript says while that matches the log."""

import os
from typing import Any, NamedTuple

import msgspec

from ....events.base import Event, Span, recast
from ....events.run import RunAccepted, RunSettled, RunStarted
from ....storage import file_steps, log, texts
from ....storage.home import Home
from ....storage.known import Known
from ....storage.log import EventLog, Payload
from ....storage.transcripts import pi
from ....storage.transcripts.transcript import Transcript, open_regular
from ....wire.base import MAX_INTEGER, Wire
from ....wire.conversations import Message, ToolCall
from ....wire.errors import ConversationUnavailable, Damaged
from ....wire.events import LoggedEvent
from ....wire.runs import Scope
from ...runs.runs import final_text, question
from .. import finding
from ..reading import Facts, read
from ..sentences import Entry, entry
from .told import ToldStory, told_story

HOLD_EVENTS = 1000  # how far past a pause its holds are looked for, among their notices


class CallStory(ToolCall, frozen=True):
    error: str | None
    result_id: str | None
    approval: "HoldStory | None"


class HoldStory(Wire, frozen=True):
    """`decision` is the event that ended the wait. Its actor is the credential that decided."""

    id: str
    status: str
    decision: Entry | None
    reason: str | None


class RunStory(Wire, frozen=True):
    """`asked` is the event that accepted the input.

    `unavailable` says why its words cannot be told, if so, and `transcript_damaged` whether that is by damage.
    """

    id: str
    asked: Entry
    origin: str
    scope: Scope | None
    model: str | None
    sources: list[str]
    status: str
    reason: str | None
    message: str | None
    tool_calls: list[CallStory]
    reply: str | None
    unavailable: str | None
    approval: HoldStory | None
    continues: str | None
    told: ToldStory | None
    transcript_damaged: bool


class Words(NamedTuple):
    messages: list[Message]
    unavailable: str | None = None
    is_damaged: bool = False


def payloads(facts: Facts, stream: str) -> dict[type[Event], Payload[Any]]:
    """A stream's newest event of each class."""
    try:
        found = [envelope.payload for envelope in EventLog(facts.db).events.get(stream)]  # type: ignore[attr-defined]
    except (KeyError, ValueError):
        found = []
    if not found or facts.stream(stream)[0].version != 1:
        raise Damaged(f"The events of {stream} are missing or cannot be read. Run `turnlog verify`.")
    return {type(payload.data): payload for payload in found}


def hold_of(facts: Facts, own: list[LoggedEvent]) -> str | None:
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


def hold_story(facts: Facts, stream: str | None) -> HoldStory | None:
    if stream is None:
        return None
    moves = [event for event in facts.stream(stream)[1:] if "reason" in event.data]  # only a transition has one
    approval_id = stream.partition(":")[2]
    if not moves:
        return HoldStory(approval_id, "pending", None, None)
    reason = texts.get_str(facts.db, moves[0].data.get("reason"))
    return HoldStory(approval_id, moves[-1].type.removeprefix("approval."), entry(facts, moves[0]), reason)


def run_story(facts: Facts, home: Home, run_id: str, hold: str | None) -> RunStory:
    events = {kind: payload.data for kind, payload in payloads(facts, f"run:{run_id}").items()}
    accepted, started, settled = events[RunAccepted], events.get(RunStarted), events.get(RunSettled)
    approval = hold_story(facts, hold)
    waiting = "held" if approval and approval.status == "pending" else "waiting"
    messages, unavailable, is_damaged = words_of(facts, home, settled) if started else Words([])
    answers = {message.tool_call_id: message for message in messages if message.role == "tool"}
    held = held_calls(facts, run_id) if settled and settled.kind == "paused" else {}
    calls = [call for message in messages for call in message.tool_calls or ()]
    return RunStory(
        run_id,
        entry(facts, facts.stream(f"run:{run_id}")[0]),
        accepted.origin,
        recast(accepted.scope, Scope) if accepted.scope else None,
        started.model if started else None,
        [facts.name("source", source_id) for source_id in started.source_ids] if started else [],
        settled.kind if settled else "running" if started else waiting,
        texts.get_str(facts.db, settled.reason) if settled else None,
        question(messages) if messages and not accepted.continues else texts.get_str(facts.db, accepted.message),
        [_call(call, answers.get(call.id), hold_story(facts, held.get(call.id))) for call in calls],
        final_text(messages) or None,
        unavailable,
        approval,
        accepted.continues or None,
        told_story(facts, started) if started else None,
        is_damaged,
    )


def held_calls(facts: Facts, run_id: str) -> dict[str, str]:
    """The streams of a paused run's approvals, by call. They were requested in the transaction that ended it."""
    end = next(event for event in facts.stream(f"run:{run_id}") if event.type == "run.settled")
    found = {}
    for event in map(read, log.records(facts.db, end.position, HOLD_EVENTS)):
        if event.type == "approval.requested" and event.data["runId"] == run_id and "tool" in event.data:
            found[event.data["tool"]["callId"]] = event.stream
    return found


def words_of(facts: Facts, home: Home, settled: RunSettled | None) -> Words:
    if settled is None:
        return Words([], "The run has not ended, so the log does not vouch for its words yet.")
    if settled.span is None:
        return Words([], "The run wrote nothing to its transcript.")
    if facts.later(f"agent:{settled.agent_id}", "agent.deleted"):
        return Words([], "The transcript was erased with its Agent.")
    span: Span | None = settled.span
    for event in facts.stream(f"conversation:{settled.conversation_id}"):
        if event.type in ("conversation.purged", "conversation.rewritten"):
            moved = {kept["runId"]: kept["span"] for kept in event.data.get("kept", ())}
            if settled.run_id in (*moved, *event.data["runIds"]):
                span = msgspec.convert(moved.get(settled.run_id), Span | None)
    if span is None:
        return Words([], "The run's messages were erased.")
    try:
        path = home.transcript(settled.agent_id, settled.conversation_id)
        descriptor = open_regular(file_steps.places(facts.db, home, path), os.O_RDONLY)
        try:
            entries = Transcript(descriptor, span.end, Known()).entries(span)
        finally:
            os.close(descriptor)
    except ConversationUnavailable as error:
        return Words([], f"The transcript {error.details['cause']}.", is_damaged=True)
    return Words(list(filter(None, map(pi.as_message, entries))))


def _call(call: ToolCall, answer: Message | None, approval: HoldStory | None) -> CallStory:
    missing = None if approval else "The call has no result."
    error = missing if answer is None else answer.content if answer.is_error else None
    return CallStory(
        call.id,
        call.name,
        call.arguments,
        error,
        answer.result.result_id if answer and answer.result else None,
        approval,
    )
