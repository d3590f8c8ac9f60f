"""How a result's, a conversation's or a held call's story looks."""

import sys
from collections.abc import Iterator, Mapping

import msgspec

from ...formats.phrases import short
from ...services.audit.sentences import Entry
from ...services.audit.story.held_calls import ToolStory
from ...services.audit.story.results import ResultStory
from ...services.audit.story.stories import ConversationStory
from ...services.audit.story.told import TextStory
from ...services.audit.story.turns import CallStory, HoldStory, RunStory
from ...wire.call_text import call_text
from ...wire.limits import size_text
from .output import console, excerpt, fields, say
from .timeline import Timeline, exact_time, one_line

TEXT_CHARACTERS = 1000
REPLY_CHARACTERS = 200
EARLIER_RUNS = 5
LABEL_COLUMNS = 12  # so that the sections align, and a SHA-256 still fits in 80 columns

_STATUSES = {
    "held": "Held, and not released",
    "released": "Released",
    "deleted": "Deleted; its bytes are erased",
    "reclaimed": "Never released; its bytes are erased",
}
_CHECKS = {True: "Match this hash", False: "ALTERED: they do not match this hash", None: None}
_GONE = {"erased": "(erased)", "damaged": "ALTERED: the text is missing or does not match its hash"}


def print_story(story: ResultStory | ConversationStory | ToolStory) -> None:
    if isinstance(story, ResultStory):
        _print_result(story)
    elif isinstance(story, ToolStory):
        _print_tool(story)
    else:
        about = {"Conversation": story.id, "Agent": story.agent_name, "Began": _actor_text(story.events[0])}
        _print_section(story.title, about)
        for number, run in enumerate(story.runs, 1):
            before = story.runs[number - 2] if number > 1 else None
            _print_section(f"\nRun {number} of {len(story.runs)}", _print_run(run, None, before))
    say("\nWhat happened", "bold")
    Timeline(story.events[-1].position).show(story.events)


def _print_result(story: ResultStory) -> None:
    result, policy = story.result, story.policy
    receipt = {
        "Result": result.id,
        "Status": _STATUSES[story.status],
        "File": f"{size_text(result.byte_length)}, {result.mime_type}",
        "SHA-256": result.sha256,
        "Stored bytes": _CHECKS[story.intact],
        "Agent": f"{story.agent_name}, in Team {result.team_id}",
        "Conversation": f"“{story.conversation_title}” ({short(result.session_id)})",
    }
    _print_section(one_line(result.name), receipt)
    queried, unreadable = story.earlier.queried, story.earlier.unreadable
    if (older := len(queried[:-EARLIER_RUNS])) or unreadable or (queried and story.earlier.since):
        counts = {
            "Since": story.earlier.since and f"result {short(story.earlier.since)}, above",
            "Not shown": f"{older} that read a source" if older else None,
            "Unreadable": f"{unreadable} that had a source, now erased or damaged" if unreadable else None,
            "See": f"turnlog audit explain {short(result.session_id)}",
        }
        _print_section("\nEarlier turns", counts)
    for run in queried[-EARLIER_RUNS:]:
        _print_section("\nAn earlier turn that read a source", _print_run(run, None))
    for run in story.led_by:
        _print_section("\nWhat led to it", _print_run(run, None))
    _print_section(
        "\nHow it was made",
        _print_run(story.run, result.tool_call_id) | {"Delivered by": f"call {result.tool_call_id}"},
    )
    decided = {
        "Policy": f"Revision {policy.revision}: {policy.rule}",
        "Set": _actor_text(policy.change) if policy.change else None,
        "Approval": _print_hold(story.approval) if story.approval else "None was needed",
    }
    _print_section("\nHow it was decided", decided)


def _print_tool(story: ToolStory) -> None:
    about = {
        "Agent": story.agent_name,
        "Conversation": f"“{story.conversation_title}” ({short(story.conversation_id)})",
        "MCP server": story.server,
    }
    _print_section(f"A call of {one_line(story.tool.name)}", about)
    say(f"\n{call_text(story.tool)}")
    _print_section("\nHow it was asked for", _print_run(story.run, None))
    _print_section("\nHow it was decided", {"Approval": _print_hold(story.approval)})
    ended = {
        "Started": story.started and _actor_text(story.started),
        "Outcome": story.error or story.outcome.capitalize(),
        "Answer": story.answer and _shortened(story.answer),
    }
    _print_section("\nWhat came of it", ended)
    if story.continued:
        _print_section("\nHow the Agent went on", _print_run(story.continued, None))


def _print_run(run: RunStory, delivering: str | None, before: RunStory | None = None) -> dict[str, str | None]:
    scope = run.scope and f"Only {', '.join(run.scope.tools) or 'no tools'}"
    calls = (line for number, call in enumerate(run.tool_calls, 1) for line in _print_call(number, call, delivering))
    return {
        "Asked": _actor_text(run.asked),
        "Origin": run.origin,
        "Continues": run.continues and f"run {short(run.continues)}",
        "Message": run.message and _shortened(run.message),
        "Input held": _print_hold(run.approval) if run.approval else None,
        "Run": f"{short(run.id)}, {run.status}" + (f": {run.reason}" if run.reason else ""),
        "Model": run.model,
        **_print_told(run, before),
        "Sources": ", ".join(run.sources),
        "Scope": None if run.origin == "recorded" else scope or "All of the Agent's tools",
        "Tool calls": "\n".join(calls),
        "Reply": run.reply and excerpt(run.reply, REPLY_CHARACTERS),
        "Transcript": run.unavailable,
    }


def _print_told(run: RunStory, before: RunStory | None) -> dict[str, str | None]:
    if (told := run.told) is None:
        return {"Instructions": "Not recorded" if run.model and run.origin != "recorded" else None}
    if before and before.told == told and (told.instructions or told.notes):
        return {"Instructions": "As in the run before" + (", and so are the notes" if told.notes else "")}
    return {
        "Instructions": _print_text(told.instructions) if told.instructions else "None",
        "Notes": "\n".join(f"[{note.kind}] {_print_text(note)}" for note in told.notes),
    }


def _print_text(told: TextStory) -> str:
    return _GONE[told.state] if told.text is None else _shortened(told.text)


def _print_call(number: int, call: CallStory, delivering: str | None) -> Iterator[str]:
    mark = "  ← this file" if call.id == delivering else f"  → result {short(call.result_id)}" if call.result_id else ""
    yield f"{number}. {one_line(call.name)}{mark}"
    arguments = msgspec.json.decode(call.arguments)
    named = arguments if isinstance(arguments, dict) else {"arguments": arguments}
    for name, value in named.items():
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        yield f"   {one_line(name)}: " + _shortened(text).replace("\n", "\n     ")
    if call.approval:
        yield "   Held: " + _print_hold(call.approval).replace("\n", "\n     ")
    if call.error:
        yield f"   Failed: {excerpt(call.error, REPLY_CHARACTERS)}"


def _print_hold(hold: HoldStory) -> str:
    if hold.decision is None:
        return f"{short(hold.id)}, still pending"
    verb = hold.decision.type.removeprefix("approval.").replace("delivering", "approved")
    lines = [
        f"{short(hold.id)}, {verb}",
        _actor_text(hold.decision),
        hold.reason and f"Reason: {_shortened(hold.reason)}",
    ]
    return "\n".join(filter(None, lines))


def _actor_text(entry: Entry) -> str:
    """Labels need not be unique, so a credential's id is shown too."""
    identity = entry.actor.partition(":")[2]
    return f"{exact_time(entry.at)} by {entry.who}" + (f" ({short(identity)})" if identity else "")


def _shortened(text: str) -> str:
    text = text.rstrip()
    rest = len(text) - TEXT_CHARACTERS
    return text if rest <= 0 else f"{text[:TEXT_CHARACTERS]}… ({rest:,} more characters with --json)"


def _print_section(heading: str, values: Mapping[str, object]) -> None:
    say(heading, "bold")
    console(sys.stdout).print(fields({label.ljust(LABEL_COLUMNS): value for label, value in values.items()}))
