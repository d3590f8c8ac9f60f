"""The part of a conversation that a run sends to its model: the newest runs whose words fit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from ...projections.spans import Written
from ...storage.transcripts.pi import Entry, PiMessage, Replacement, tool_result, user
from ...wire.agents import Limits
from ..text import cut_middle
from .fitting import Exchange, bytes_of, joined, with_content, with_tools_shortened, with_words_cut, words_of

OMISSION_NOTICE = "[Earlier parts of this conversation were left out.]"
UNFINISHED_NOTICE = "[This reply is unfinished: its run failed or was interrupted.]"
NO_RESULT_NOTICE = "[No result was recorded. The call may or may not have taken effect.]"
NEVER_RAN_NOTICE = "[The call was held for approval, and was not run.]"
SUMMARY_LEAD = "A summary of this conversation so far:\n\n"

# Looking further back past failed runs would make a turn's cost grow with the history.
SKIPPED_RUNS = 100

Branch = Iterable[tuple[Entry, Written | None]]
NeverRan = Callable[[str | None], bool]  # whether the call of this id is known to have had no effect


@dataclass(frozen=True)
class Context:
    """`omitted` says that something did not fit, and `words_omitted` that it was more than tool calls and output."""

    messages: list[PiMessage]
    runs: int
    omitted: bool
    words_omitted: bool = False


def build(
    backwards: Branch, limits: Limits, summary: Entry | None = None, never_ran: NeverRan = lambda _: False
) -> Context:
    """A summary opens the context, with up to half of its bytes, however many runs have followed it."""
    if summary is None:
        return _newest_runs(backwards, limits, never_ran)
    text = cut_middle(f"{SUMMARY_LEAD}{summary.summary}", limits.context_bytes // 2)
    opening = [user(text)][: limits.context_messages if text else 0]
    left = replace(
        limits,
        context_messages=limits.context_messages - len(opening),
        context_bytes=limits.context_bytes - bytes_of(opening),
    )
    rest = _newest_runs(_not_summarised(backwards, summary), left, never_ran)
    return Context([*opening, *rest.messages], rest.runs, rest.omitted, rest.words_omitted)


def take_newest_exchange(backwards: Iterator[tuple[Entry, Written | None]]) -> Exchange:
    """The last user message and all that follows it. `backwards` is left at what came before."""
    return next((exchange for exchange, _ in _exchanges(backwards)), [])


def as_text(messages: Iterable[PiMessage]) -> str:
    """The messages as one text, for a reader that takes no roles."""
    parts = []
    for message in messages:
        calls = [f"(calls {call.name} {call.arguments_text})" for call in message.calls]
        parts.append(f"{message.wire_role}: {' '.join(filter(None, (message.text, *calls)))}")
    return "\n\n".join(parts)


def _not_summarised(backwards: Branch, summary: Entry) -> Branch:
    """What follows the summary, and what it keeps of the entries before it."""
    for entry, span in backwards:
        yield entry, span
        if entry.id == (summary.first_kept_entry_id or summary.id):
            return


def _newest_runs(backwards: Branch, limits: Limits, never_ran: NeverRan) -> Context:
    runs: list[Exchange] = []
    skipped = count = size = 0
    moved_on = False  # a newer run has completed, so nobody waits for what failed before it
    for exchange, completed in _exchanges(backwards):
        moved_on = moved_on or completed
        if moved_on and not completed:
            if (skipped := skipped + 1) > SKIPPED_RUNS:
                break
            continue
        if len(runs) == limits.context_runs:
            break
        # A fork or an edit can end amid the calls of a run, such as one that is paused.
        whole = completed and not (exchange[-1].calls or _is_tool_result(exchange[-1]))
        run = with_calls_answered(exchange if whole else _marked_unfinished(exchange, never_ran))
        words = words_of(run)
        count, size = count + len(words), size + bytes_of(words)
        if count > limits.context_messages or size > limits.context_bytes:
            if runs:
                break
            cut = with_words_cut(run, limits)
            return Context(cut, int(bool(cut)), omitted=True, words_omitted=True)
        runs.insert(0, run)
    else:
        return _fitted(runs, limits, words_omitted=False)
    return _fitted(runs, limits, words_omitted=True)


def _fitted(runs: list[Exchange], limits: Limits, *, words_omitted: bool) -> Context:
    whole = [message for run in runs for message in run]
    if len(whole) <= limits.context_messages and bytes_of(whole) <= limits.context_bytes:
        return Context(whole, len(runs), words_omitted, words_omitted)
    return Context(with_tools_shortened(runs, limits), len(runs), True, words_omitted)


def _exchanges(backwards: Branch) -> Iterator[tuple[Exchange, bool]]:
    """Each user message with its replies, newest first, and whether the last run that wrote them completed."""
    exchange: Exchange = []
    edits: dict[str | None, Entry] = {}
    completed = False
    for entry, span in backwards:
        if entry.type == "context_edit":
            edits.setdefault(entry.target_id, entry)
        elif message := _for_model(entry, edits.get(entry.id)):
            if not exchange:
                completed = bool(span and span.completed)
            exchange.append(message)
            if message.role == "user":
                yield exchange[::-1], completed
                exchange = []
    if any(message.role == "assistant" for message in exchange):  # Pi's summaries can end in the middle of a turn
        yield [user(OMISSION_NOTICE), *exchange[::-1]], True


def _for_model(entry: Entry, edit: Entry | None) -> PiMessage | None:
    """Pi's own system prompt is not sent, and a summary comes another way. Pi can also edit what its model sees."""
    message = entry.said
    if message is None or message.role in ("system", "compaction") or message.exclude_from_context:
        return None
    if edit is None:
        return message
    new = edit.replacement
    return None if new is None else replace(message, content=new.content if isinstance(new, Replacement) else new)


def _marked_unfinished(exchange: Exchange, never_ran: NeverRan) -> Exchange:
    """The mark is a reply, so that the next user message follows neither a tool's nor another user's."""
    answered = {message.tool_call_id for message in exchange}
    unanswered = [call for message in exchange for call in message.calls if call.id not in answered]
    unknown = [
        tool_result(call, NEVER_RAN_NOTICE if never_ran(call.id) else NO_RESULT_NOTICE, is_error=True)
        for call in unanswered
    ]
    return [*exchange, *unknown, PiMessage("assistant", UNFINISHED_NOTICE)]


def with_calls_answered(exchange: Exchange) -> Exchange:
    """What providers accept: each call followed by its result, and no empty message."""
    answers = {message.tool_call_id: message for message in exchange if _is_tool_result(message)}
    kept: Exchange = []
    for message in exchange:
        if not _is_tool_result(message):
            pairs = [(call, answers.pop(call.id)) for call in message.calls if call.id in answers]
            if pairs or message.text.strip():
                kept.append(
                    with_content(message, message.text if message.text.strip() else "", [call for call, _ in pairs])
                )
                kept += [answer for _, answer in pairs]
    return joined(kept) if kept and kept[0].role == "user" else []


def _is_tool_result(message: PiMessage) -> bool:
    return message.role == "toolResult"
