"""The lines of a session file, in bounded memory however long one is."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from ...wire.json_shape import is_too_wide
from ...wire.limits import IMPORT_LINE_BYTES, KIB, MIB
from ..transcripts import pi

TEXT_BYTES = 2 * MIB  # one character beyond ASCII can make each copy of a line's text take four times its size
CUT_STRING_BYTES, OPENING_BYTES = 64 * KIB, 128
CUT_MARK = b" [cut here; the original file has the rest]"

_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)("|\\?\Z)', re.DOTALL)
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]|\\u(?!00)")
_IMAGE = re.compile(rb'(?:(?<="data":)|(?<="data": ))"[A-Za-z0-9+/=]*+"')
_WHOLE_ESCAPES = re.compile(rb"(?:[^\\]++|\\u\w{4}|\\[^u])*+")
_WHOLE_OR_HALF = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


class Line(msgspec.Struct, gc=False):
    """`text` is None if it is too large to decode. `end` is where the next line starts."""

    text: bytes | None
    end: int
    ended: bool  # with a line break


def lines(file: BinaryIO, start: int) -> Iterator[Line]:
    """A last line that is still being written is left out."""
    file.seek(start)
    while piece := file.readline(IMPORT_LINE_BYTES):
        text: bytes | None = piece
        start += len(piece)
        while len(piece) == IMPORT_LINE_BYTES and not piece.endswith(b"\n"):
            start += len(piece := file.readline(IMPORT_LINE_BYTES))
            text = text and _shortened(text + piece)
        text = None if text is None or is_too_wide(text) else text.removeprefix(codecs.BOM_UTF8).strip()
        if text and len(text) > TEXT_BYTES and _BEYOND_ASCII.search(text):
            text = _with_cuts(text, keep_images=True)
        if not (ended := piece.endswith(b"\n")) and not _is_whole(text):
            return
        yield Line(text, start, ended)


def without_halves(line: bytes) -> bytes:
    """JavaScript can write half a surrogate pair, which nothing can store."""
    return _WHOLE_OR_HALF.sub(lambda escape: escape[1] or rb"\ufffd", line)


def mended(line: bytes) -> bytes:
    return without_halves(line.decode(errors="replace").encode())


def _is_whole(text: bytes | None) -> bool:
    try:
        return text == b"" or bool(text and msgspec.json.decode(mended(text), type=msgspec.Raw))
    except pi.UNREADABLE:
        return False


def _shortened(start_of_line: bytes) -> bytes | None:
    if is_too_wide(start_of_line):
        return None
    short = _with_cuts(start_of_line)
    return short if len(short) <= IMPORT_LINE_BYTES else None


def _with_cuts(line: bytes, *, keep_images: bool = False) -> bytes:
    """Once `TEXT_BYTES` are kept, each further string keeps only its opening."""
    parts, done, room = [], 0, TEXT_BYTES
    for string in _STRING.finditer(line):
        size, most = string.end(1) - string.start(1), CUT_STRING_BYTES if room > 0 else OPENING_BYTES
        if keep_images and _IMAGE.match(line, string.start()):
            continue
        if size > most:
            parts += [line[done : string.start()], _cut(string, most)]
            done = string.end()
        room -= min(size, most)
    return b"".join([*parts, line[done:]])


def _cut(string: re.Match[bytes], most: int) -> bytes:
    """The string may still be open. It is then cut again when more of it has come."""
    start = string.start(1)
    head = _WHOLE_ESCAPES.match(string.string, start, start + most)
    assert head
    return b'"' + head[0].decode(errors="ignore").encode() + b" " * 8 + CUT_MARK + string[2]
