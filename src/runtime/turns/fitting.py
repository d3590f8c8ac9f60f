"""Fitting runs into a context's limits. What the user and the assistant said outlives what tools took and gave."""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from ...storage.transcripts.pi import Block, PiMessage
from ...wire.agents import Limits
from ..text import CUT, cut_end, cut_middle, utf8_size

# Enough for a path, an error or a table's header, which are worth more than the tail of a newer output.
GIST_BYTES = 200

Exchange = list[PiMessage]  # a user message with its replies; each call is followed by its result


@dataclass
class _Pair:
    """A call and its result, and as much of them as is shown. `step` is the place of the reply that made the call."""

    step: int
    call: Block
    result: PiMessage
    shown_call: Block
    shown_output: str

    @property
    def size(self) -> int:
        return _size(self.shown_call) + utf8_size(self.shown_output)

    def grow(self, extra: int) -> int:
        """Show up to `extra` more bytes, and return how many that took."""
        before = self.size
        if _size(self.call) - _size(self.shown_call) <= extra:
            self.shown_call = self.call
        self.shown_output = cut_end(self.result.text, before + extra - _size(self.shown_call))
        return self.size - before


def bytes_of(messages: Iterable[PiMessage]) -> int:
    """The size of the messages' text and tool arguments."""
    return sum(utf8_size(message.text) + sum(map(_size, message.calls)) for message in messages)


def words_of(run: Exchange) -> Exchange:
    """The run without its calls and their results."""
    return _showing(run, [])


def with_tools_shortened(runs: list[Exchange], limits: Limits) -> list[PiMessage]:
    """All words of the runs, which must fit. The room that is left goes to their calls, newest first."""
    words = [message for run in runs for message in words_of(run)]
    room, places = limits.context_bytes - bytes_of(words), limits.context_messages - len(words)
    kept: list[list[_Pair]] = [[] for _ in runs]
    for run, pairs in zip(reversed(runs), reversed(kept), strict=True):
        for pair in reversed(_shortest_pairs(run)):
            needed = 1 if pairs and pairs[0].step == pair.step else 2  # calls made together share a reply
            if needed <= places and pair.size <= room:
                pairs.insert(0, pair)
                room, places = room - pair.size, places - needed
    for most in (GIST_BYTES, limits.context_bytes):
        for pairs in reversed(kept):
            for done, pair in enumerate(sorted(pairs, key=lambda pair: _size(pair.call) + bytes_of([pair.result]))):
                room -= pair.grow(min(most, room // (len(pairs) - done)))
    return [message for run, pairs in zip(runs, kept, strict=True) for message in _showing(run, pairs)]


def with_words_cut(run: Exchange, limits: Limits) -> Exchange:
    """Fit a run whose words alone are too many. Short texts stay whole, and long ones lose their middle."""
    words, room = words_of(run), limits.context_bytes
    while len(words) > limits.context_messages:
        del words[min(1, len(words) - 1)]  # the question goes last
    for done, index in enumerate(sorted(range(len(words)), key=lambda index: utf8_size(words[index].text))):
        words[index] = with_content(words[index], cut_middle(words[index].text, room // (len(words) - done)), [])
        room -= utf8_size(words[index].text)
    return [message for message in words if message.text.strip()] if words and words[0].text.strip() else []


def joined(messages: Iterable[PiMessage]) -> Exchange:
    """Replies that follow one another become one, because strict chat templates want the roles to take turns."""
    kept: Exchange = []
    for message in messages:
        if kept and message.role == kept[-1].role == "assistant":
            text = "\n\n".join(filter(None, (kept.pop().text, message.text)))
            kept.append(with_content(message, text, message.calls))
        else:
            kept.append(message)
    return kept


def with_content(message: PiMessage, text: str, calls: list[Block]) -> PiMessage:
    """A call keeps the thinking that led to it, because some providers refuse it without."""
    if text == message.text and calls == message.calls:
        return message
    blocks = message.content if calls and isinstance(message.content, list) else []
    thinking = [block for block in blocks if block.type == "thinking"]
    return replace(message, content=[*thinking, Block("text", text), *calls] if text else [*thinking, *calls])


def _shortest_pairs(run: Exchange) -> list[_Pair]:
    return [
        _Pair(step, call, result, _with_short_arguments(call), cut_end(result.text, utf8_size(CUT)))
        for step, message in enumerate(run)
        for call, result in zip(message.calls, run[step + 1 : step + 1 + len(message.calls)], strict=True)
    ]


def _with_short_arguments(call: Block) -> Block:
    """Each long value is cut by itself, so that the arguments stay a JSON object."""
    if not isinstance(call.arguments, dict):
        return call
    arguments = {}
    for name, value in call.arguments.items():
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        arguments[name] = cut_end(text, GIST_BYTES) if utf8_size(text) > GIST_BYTES else value
    return min(call, replace(call, arguments=arguments), key=_size)


def _showing(run: Exchange, pairs: list[_Pair]) -> Exchange:
    """The run with these pairs and no others."""
    shown: Exchange = []
    for step, message in enumerate(run):
        own = [pair for pair in pairs if pair.step == step]
        if message.role != "toolResult" and (own or message.text):
            shown.append(with_content(message, message.text, [pair.shown_call for pair in own]))
            shown += [with_content(pair.result, pair.shown_output, []) for pair in own]
    return joined(shown)


def _size(call: Block) -> int:
    return utf8_size(call.arguments_text)
