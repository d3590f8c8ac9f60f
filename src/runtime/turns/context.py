"""The part of a conversation that a run sends to its model: the newest completed runs that fit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from ...projections.spans import Written
from ...storage.pi import Block, Entry, PiMessage, Replacement, user
from ...wire.agents import Limits
from ..text import CUT, cut_end, cut_middle, utf8_size

OMISSION_NOTICE = "[Earlier parts of this conversation were left out.]"
SUMMARY_LEAD = "A summary of this conversation so far:\n\n"

# Looking further back past failed runs would make a turn's cost grow with the history.
SKIPPED_RUNS = 100

Exchange = list[PiMessage]
Branch = Iterable[tuple[Entry, Written | None]]


@dataclass(frozen=True)
class Context:
    messages: list[PiMessage]
    runs: int
    omitted: bool


def build(backwards: Branch, limits: Limits, summary: Entry | None = None) -> Context:
    """A summary opens the context, with up to half of its bytes, however many runs have followed it."""
    if summary is None:
        return _newest_runs(backwards, limits)
    text = cut_middle(f"{SUMMARY_LEAD}{summary.summary}", limits.context_bytes // 2)
    opening = [user(text)][: limits.context_messages if text else 0]
    left = replace(
        limits,
        context_messages=limits.context_messages - len(opening),
        context_bytes=limits.context_bytes - bytes_of(opening),
    )
    rest = _newest_runs(_not_summarised(backwards, summary), left)
    return Context([*opening, *rest.messages], rest.runs, rest.omitted)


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


def _newest_runs(backwards: Branch, limits: Limits) -> Context:
    messages: list[PiMessage] = []
    runs = skipped = used = 0
    for exchange, completed in _exchanges(backwards):
        if not completed:
            if (skipped := skipped + 1) > SKIPPED_RUNS:
                return Context(messages, runs, omitted=True)
            continue
        if runs == limits.context_runs:
            return Context(messages, runs, omitted=True)
        exchange = _with_calls_answered(exchange)
        used += bytes_of(exchange)
        if used > limits.context_bytes or len(messages) + len(exchange) > limits.context_messages:
            messages = messages or _shrink_to_fit(exchange, limits)
            return Context(messages, runs or int(bool(messages)), omitted=True)
        messages[:0] = exchange
        runs += 1
    return Context(messages, runs, omitted=False)


def bytes_of(messages: Iterable[PiMessage]) -> int:
    """The size of the messages' text and tool arguments."""
    return sum(
        utf8_size(message.text) + sum(utf8_size(call.arguments_text) for call in message.calls) for message in messages
    )


def _exchanges(backwards: Branch) -> Iterator[tuple[Exchange, bool]]:
    """Each user message with its replies, newest first, and whether its run completed."""
    exchange: Exchange = []
    edits: dict[str | None, Entry] = {}
    for entry, span in backwards:
        if entry.type == "context_edit":
            edits.setdefault(entry.target_id, entry)
        elif message := _for_model(entry, edits.get(entry.id)):
            exchange.append(message)
            if message.role == "user":
                yield exchange[::-1], bool(span and span.completed)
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


def _with_calls_answered(exchange: Exchange) -> Exchange:
    """What providers accept: each call followed by its result, and no empty message. Thinking is not sent again."""
    answers = {message.tool_call_id: message for message in exchange if _is_tool_result(message)}
    kept: Exchange = []
    for message in exchange:
        if not _is_tool_result(message):
            pairs = [(call, answers.pop(call.id)) for call in message.calls if call.id in answers]
            if pairs or message.text.strip():
                kept.append(
                    _with_content(message, message.text if message.text.strip() else "", [call for call, _ in pairs])
                )
                kept += [answer for _, answer in pairs]
    return kept if kept and kept[0].role == "user" else []


def _shrink_to_fit(exchange: Exchange, limits: Limits) -> Exchange:
    """Fit one run that is too large: cut its tool output, and then the middle of its text."""
    kept = _newest_steps(exchange, limits)
    kept = _cut_texts(
        kept, limits.context_bytes, _is_tool_result, lambda text, most: cut_end(text, max(most, utf8_size(CUT)))
    )
    return _with_calls_answered(
        _cut_texts(kept, limits.context_bytes, lambda message: not _is_tool_result(message), cut_middle)
    )


def _newest_steps(exchange: Exchange, limits: Limits) -> Exchange:
    """The user's message and the newest replies that fit. Arguments cannot be cut, so a long call is left out."""
    said = sum(utf8_size(message.text) for message in exchange if not _is_tool_result(message))
    room = max(limits.context_bytes - said, limits.context_bytes // 4)
    kept: Exchange = []
    for index in range(len(exchange) - 1, 0, -1):
        calls = exchange[index].calls
        needed = sum(utf8_size(call.arguments_text) + utf8_size(CUT) for call in calls)
        step = exchange[index : index + 1 + len(calls)]
        if not _is_tool_result(step[0]) and needed <= room and len(kept) + len(step) < limits.context_messages:
            kept[:0] = step
            room -= needed
    return [exchange[0], *kept][: limits.context_messages]


def _cut_texts(
    exchange: Exchange, most: int, chosen: Callable[[PiMessage], bool], cut: Callable[[str, int], str]
) -> Exchange:
    """Cut the chosen texts until all fits in `most` bytes. Short ones stay whole, and long ones get equal parts."""
    fitted = list(exchange)
    order = sorted((utf8_size(message.text), index) for index, message in enumerate(exchange) if chosen(message))
    room = most - bytes_of(exchange) + sum(length for length, _ in order)
    for done, (_, index) in enumerate(order):
        text = cut(exchange[index].text, room // (len(order) - done))
        fitted[index] = _with_content(exchange[index], text, exchange[index].calls)
        room -= utf8_size(text)
    return fitted


def _is_tool_result(message: PiMessage) -> bool:
    return message.role == "toolResult"


def _with_content(message: PiMessage, text: str, calls: list[Block]) -> PiMessage:
    return replace(message, content=[Block("text", text), *calls] if text else calls)
