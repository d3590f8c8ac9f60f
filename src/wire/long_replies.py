"""A reply that holds a whole history, written and read without ever holding all of its `messages`."""

from collections.abc import Iterable, Iterator

from .limits import KIB
from .lines import json_line

_PIECE_BYTES = 64 * KIB
_OPENING = b'"messages":['  # a string cannot hold this, since its quotes would be escaped


def json_pieces(reply: object, messages: Iterable[object], *, in_lines: bool = False) -> Iterator[bytes]:
    """The JSON of a reply whose `messages` are empty, with these in their place.

    `in_lines` puts each message on a line of its own, between a first and a last line that hold the rest.
    """
    before, after = json_line(reply).split(_OPENING)
    gap = b"\n" if in_lines else b""
    piece, separator = bytearray(before + _OPENING), gap
    for message in messages:
        piece += separator + json_line(message)[:-1]
        separator = b"," + gap
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + gap + after)
