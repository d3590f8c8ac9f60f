"""JSON Lines, as used by streams, transcripts and exports."""

import msgspec

_encode = msgspec.json.Encoder().encode
# JSON allows these raw, but Python's splitlines and some other readers end a line at them.
_LINE_BREAKS = [(character.encode(), b"\\u%04x" % ord(character)) for character in "\x85\u2028\u2029"]


def json_line(value: object) -> bytes:
    line = _encode(value)
    if not line.isascii():
        for raw, escaped in _LINE_BREAKS:
            line = line.replace(raw, escaped)
    return line + b"\n"
