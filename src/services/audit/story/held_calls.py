"""A held tool call, from asking to outcome."""

from ....events.approval import ApprovalRequested
from ....events.run import RunSettled
from ....storage import texts
from ....storage.home import Home
from ....wire.approvals import HeldTool
from ....wire.base import Wire
from ....wire.events import LoggedEvent
from .. import finding
from ..reading import Facts
from ..sentences import Entry, entry, in_order
from .turns import HoldStory, RunStory, hold_story, payloads, run_story, words_of

_OUTCOMES = {"pending": "waiting", "delivering": "approved", "delivered": "ran", "delivery_failed": "failed"}


class ToolStory(Wire, frozen=True, tag="tool", tag_field="kind"):
    """`outcome` is waiting, approved, started, ran, failed or not run. `answer` is what the model was told of it."""

    tool: HeldTool
    server: str | None
    agent_name: str
    conversation_id: str
    conversation_title: str
    run: RunStory
    approval: HoldStory
    started: Entry | None
    outcome: str
    error: str | None
    answer: str | None
    continued: RunStory | None
    events: list[Entry]


def tool_story(facts: Facts, home: Home, stream: str) -> ToolStory:
    own = facts.stream(stream)
    asked: ApprovalRequested = payloads(facts, stream)[ApprovalRequested].data
    approval, call = hold_story(facts, stream), asked.tool
    assert approval and call
    started = next((event for event in own if event.type == "tool.started"), None)
    failure = next((event for event in own if event.type == "approval.delivery_failed"), None)
    outcome = _OUTCOMES.get(approval.status, "not run")
    if outcome == "approved" and started:
        outcome = "started"
    elif outcome == "failed" and not started:
        outcome = "not run"
    next_run = _continuation(facts, asked.run_id)
    next_id = next_run[0].data["runId"] if next_run else None
    return ToolStory(
        HeldTool(call.name, texts.get_str(facts.db, call.arguments)),
        call.server,
        facts.name("agent", asked.agent_id, own[0].position),
        asked.conversation_id,
        facts.name("conversation", asked.conversation_id),
        run_story(facts, home, asked.run_id, None),
        approval,
        entry(facts, started) if started else None,
        outcome,
        texts.get_str(facts.db, failure.data["reason"]) if failure else None,
        _answer(facts, home, next_id, call.call_id) if next_id else None,
        run_story(facts, home, next_id, None) if next_id else None,
        in_order(facts, [*facts.stream(f"run:{asked.run_id}"), *own, *next_run]),
    )


def _continuation(facts: Facts, run_id: str) -> list[LoggedEvent]:
    return next((facts.stream(event.stream) for event in finding.mentioning(facts.db, run_id, "continues")), [])


def _answer(facts: Facts, home: Home, run_id: str, call_id: str) -> str | None:
    settled = payloads(facts, f"run:{run_id}").get(RunSettled)
    messages = words_of(facts, home, settled.data if settled else None).messages
    return next((message.content for message in messages if message.tool_call_id == call_id), None)
