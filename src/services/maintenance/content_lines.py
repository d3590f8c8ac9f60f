"""A piece of content as lines of an export. A long one takes several, so that no reader needs much memory."""

import hashlib
from collections.abc import Iterator

import msgspec

from ...events.home import ContentKind
from ...storage.texts import SALT_BYTES
from ...wire.base import Wire
from ...wire.limits import KIB, TRANSCRIPT_BYTES, size_text
from ...wire.lines import json_line
from .cited_log import Piece

PART_BYTES = 256 * KIB


class ContentLine(Wire, frozen=True, omit_defaults=True):
    """The piece is `salt`, `text` and `base64` of each of its lines, joined. All but the last have `more`."""

    content: ContentKind
    id: str
    sha256: str
    salt: str = ""
    text: str = ""
    base64: bytes = b""
    more: bool = False


decode = msgspec.json.Decoder(ContentLine).decode


def lines(piece: Piece) -> Iterator[bytes]:
    cited, data = piece
    first = SALT_BYTES if cited.kind == "text" else 0
    for start in range(first, len(data), PART_BYTES) or [first]:
        part, more = data[start : start + PART_BYTES], start + PART_BYTES < len(data)
        try:
            text, part = part.decode(), b""
        except UnicodeDecodeError:
            text = ""
        salt = data[:first].hex() if start == first else ""
        yield json_line(ContentLine(cited.kind, cited.id, cited.sha256, salt, text, part, more))


class Joiner:
    """Puts pieces together again, and raises ValueError for one that is not whole."""

    def __init__(self) -> None:
        self._begun: ContentLine | None = None
        self._data = bytearray()

    def add(self, line: ContentLine) -> bytearray | None:
        if self._begun and self._begun.sha256 != line.sha256:
            self.require_ended()
        self._data += bytes.fromhex(line.salt) + line.text.encode() + line.base64
        if len(self._data) > TRANSCRIPT_BYTES:
            raise ValueError(f"{_named(line)} is over {size_text(TRANSCRIPT_BYTES)}")
        if line.more:
            self._begun = line
            return None
        data, self._data, self._begun = self._data, bytearray(), None
        if hashlib.sha256(data).hexdigest() != line.sha256:
            raise ValueError(f"{_named(line)} does not match its hash")
        return data

    def require_ended(self) -> None:
        if self._begun:
            raise ValueError(f"{_named(self._begun)} is cut short")


def _named(line: ContentLine) -> str:
    return f"the content of {line.id[:64]!a}"
