"""The searchable text of a transcript's lines, in pieces of bounded size.

Text stays raw JSON, a view of the bytes that were read, until its piece is due. So a huge message is held only once.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

from ...wire.conversations import Message, Role
from ...wire.limits import KIB, MESSAGE_BYTES
from ..transcripts import pi
from ..transcripts.transcript import unavailable

PIECE_CHARACTERS = MESSAGE_BYTES  # so that whatever was sent as one message is one piece
OVERLAP_CHARACTERS = 200  # so that a word or a phrase at a cut is whole in the next piece
_SLICE_BYTES = 256 * KIB
_LONGEST_ESCAPE = len(r"\ud83d\ude00")
_STRING, _ARRAY, _OBJECT = b'"[{'


class _Said(msgspec.Struct, rename="camel", gc=False):
    """The fields that hold text, in a line, its message or a block."""

    type: str = ""
    role: str = ""
    timestamp: int | None = None
    name: str | None = None
    arguments: Raw = pi.ABSENT
    content: Raw = pi.ABSENT
    text: Raw = pi.ABSENT
    summary: Raw = pi.ABSENT
    command: Raw = pi.ABSENT
    output: Raw = pi.ABSENT


class Line(msgspec.Struct, rename="camel", gc=False):
    type: str
    id: str
    parent_id: str | None = None
    timestamp: Any = None
    message: Raw = pi.ABSENT
    content: Raw = pi.ABSENT
    summary: Raw = pi.ABSENT


_lines = msgspec.json.Decoder(Line).decode_lines
_said = msgspec.json.Decoder(_Said).decode
_blocks = msgspec.json.Decoder(list[_Said]).decode
_string = msgspec.json.Decoder(str).decode
_parts = msgspec.json.Decoder(dict[str, Raw] | list[Raw]).decode


def lines(data: bytes, *, skip_header: bool) -> list[Line]:
    try:
        return _lines(data)[skip_header:]
    except pi.UNREADABLE:
        raise unavailable("has a line that cannot be read") from None


def of(line: Line) -> list[tuple[Role, int, Iterator[str]]]:
    """A role, a time and pieces, for what was said and for the calls. Those have the role `tool`, like their output."""
    try:
        said = _said(line.message) if line.type == "message" else _Said(content=line.content, summary=line.summary)
        blocks = _blocks(said.content) if _first(said.content) == _ARRAY else [_Said(text=said.content)]
    except pi.UNREADABLE:  # an entry of an unknown type may use these names in its own way
        return []
    if not (message := _bare(line, said)):
        return []
    texts = [("\n", text) for text in (said.summary, said.command, said.output) if text and _first(text) == _STRING]
    calls = []
    for block in blocks:
        if block.text and _first(block.text) == _STRING:
            texts.append(("\n", block.text))
        if block.type == "toolCall":
            calls.append((f"\n{block.name or ''}", block.arguments))
    found = [(message.role, message.at, _cut(texts))] if texts else []
    if calls:
        found.append(("tool", message.at, _cut(calls)))
    return found


def _bare(line: Line, said: _Said) -> Message | None:
    """The message as history shows it, but for its text."""
    timestamp = line.timestamp if isinstance(line.timestamp, str) else ""
    return pi.as_message(pi.Entry(line.type, line.id, None, timestamp, pi.PiMessage(said.role, None, said.timestamp)))


def _cut(values: list[tuple[str, Raw]]) -> Iterator[str]:
    """Each value comes after its heading."""
    gathered, length = [], 0
    for heading, value in values:
        gathered.append(heading)
        for text in _plain(value):
            gathered.append(text)
            if (length := length + len(text)) > PIECE_CHARACTERS + OVERLAP_CHARACTERS:
                whole = "".join(gathered)
                yield whole[:PIECE_CHARACTERS]
                gathered = [whole[PIECE_CHARACTERS - OVERLAP_CHARACTERS :]]
                length = len(gathered[0])
    if rest := "".join(gathered).strip():
        yield rest


def _plain(value: Raw) -> Iterable[str]:
    """Any JSON as text with no escapes, which would join a word to the `n` of a line break before it."""
    if (first := _first(value)) == _STRING:
        return (_string(value),) if len(value) < _SLICE_BYTES else _slices(memoryview(value)[1:-1])
    return _plain_parts(_parts(value)) if first in (_ARRAY, _OBJECT) else (str(value, "ascii"),)


def _plain_parts(parts: dict[str, Raw] | list[Raw]) -> Iterator[str]:
    for name, part in parts.items() if isinstance(parts, dict) else (("", part) for part in parts):
        yield f" {name}: " if name else " "
        yield from _plain(part)


def _slices(rest: memoryview) -> Iterator[str]:
    while rest:
        for end in range(_SLICE_BYTES, _SLICE_BYTES - _LONGEST_ESCAPE, -1):
            with suppress(*pi.UNREADABLE):  # the slice ends within a character
                text = _string(b'"' + rest[:end] + b'"')
                break
        else:
            return
        yield text
        rest = rest[end:]


def _first(value: Raw) -> int | None:
    return memoryview(value)[0] if value else None
