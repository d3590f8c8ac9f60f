"""A whole history that waits in a temporary file, for a caller that goes through it once."""

import weakref
from collections.abc import Iterator
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO

from ..wire.conversations import Message
from ..wire.limits import MIB
from .decoding import decode


class SpooledMessages:
    """It is given a reply as `wire.long_replies` lays it out in lines."""

    def __init__(self) -> None:
        self.file: IO[bytes] = SpooledTemporaryFile(MIB)  # noqa: SIM115
        self._count = 0
        weakref.finalize(self, self.file.close)

    def rest_of_reply(self) -> bytes:
        """The reply without the messages that have lines of their own. A short one has none."""
        self.file.seek(0)
        first, last = self.file.readline(), b""
        for number, line in enumerate(self.file):
            self._count, last = number, line
        return first + last

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Message]:
        self.file.seek(0)
        return (decode(line.rstrip(b",\n"), Message) for line in islice(self.file, 1, 1 + self._count))
