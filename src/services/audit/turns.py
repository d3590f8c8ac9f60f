"""One run's part in a story: what its events say, and what its transcript says while that matches the log."""

import os
from typing import Any

import msgspec

from ...events.base import Event, Span, recast
from ...events.run import RunAccepted, RunSettled, RunStarted
from ...storage import file_steps, log, pi, texts
from ...storage.home import Home
from ...storage.log import EventLog, Payload
from ...storage.transcript import Known, Transcript, open_regular
from ...wire.base import Wire
from ...wire.conversations import Message, ToolCall
from ...wire.errors import ConversationUnavailable, Damaged
from ...wire.runs import Scope
from ..runs.runs import final_text, question
from .reading import Facts, read
from .sentences import Entry, entry
from .told import ToldStory, told_story

HOLD_EVENTS = 1000  # how far past a pause its holds are looked for, among their notices
_CHECK_THE_HOME = "Run `turnlog verify`."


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
    """`asked` is the event that accepted the input. `unavailable` says why its words cannot be told, if so."""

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

    @property
    def transcript_is_damaged(self) -> bool:
        return (self.unavailable or "").endswith(_CHECK_THE_HOME)


def payloads(facts: Facts, stream: str) -> dict[type[Event], Payload[Any]]:
    """A stream's newest event of each class."""
    try:
        found = [envelope.payload for envelope in EventLog(facts.db).events.get(stream)]  # type: ignore[attr-defined]
    except (KeyError, ValueError):
        found = []
    if not found or facts.stream(stream)[0].version != 1:
        raise Damaged(f"The events of {stream} are missing or cannot be read. Run `turnlog verify`.")
    return {type(payload.data): payload for payload in found}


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
    messages, unavailable = messages_of(facts, home, settled) if started else ([], None)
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
    )


def held_calls(facts: Facts, run_id: str) -> dict[str, str]:
    """The streams of a paused run's approvals, by call. They were requested in the transaction that ended it."""
    end = next(event for event in facts.stream(f"run:{run_id}") if event.type == "run.settled")
    found = {}
    for event in map(read, log.records(facts.db, end.position, HOLD_EVENTS)):
        if event.type == "approval.requested" and event.data["runId"] == run_id and "tool" in event.data:
            found[event.data["tool"]["callId"]] = event.stream
    return found


def messages_of(facts: Facts, home: Home, settled: RunSettled | None) -> tuple[list[Message], str | None]:
    if settled is None:
        return [], "The run has not ended, so the log does not vouch for its words yet."
    if settled.span is None:
        return [], "The run wrote nothing to its transcript."
    if any(event.type == "agent.deleted" for event in facts.stream(f"agent:{settled.agent_id}")):
        return [], "The transcript was erased with its Agent."
    span: Span | None = settled.span
    for event in facts.stream(f"conversation:{settled.conversation_id}"):
        if event.type in ("conversation.purged", "conversation.rewritten"):
            moved = {kept["runId"]: kept["span"] for kept in event.data.get("kept", ())}
            if settled.run_id in (*moved, *event.data["runIds"]):
                span = msgspec.convert(moved.get(settled.run_id), Span | None)
    if span is None:
        return [], "The run's messages were erased."
    try:
        path = home.transcript(settled.agent_id, settled.conversation_id)
        descriptor = open_regular(file_steps.places(facts.db, home, path), os.O_RDONLY)
        try:
            entries = Transcript(descriptor, span.end, Known()).entries(span)
        finally:
            os.close(descriptor)
    except ConversationUnavailable as error:
        return [], f"The transcript {error.details['cause']}. {_CHECK_THE_HOME}"
    return list(filter(None, map(pi.as_message, entries))), None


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
