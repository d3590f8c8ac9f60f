"""How much a server may send. The count starts again with each tool call."""

from collections.abc import Callable

from ....wire.limits import MIB, size_text

REPLY_BYTES = 16 * MIB
REPLY_LINES = 20_000
REPLY_BRACKETS = 250_000  # each may open an object or an array, which costs far more than its bytes
STDERR_BYTES = 16 * MIB


class Allowance:
    """`on_excess` is told which limit was passed. From then on nothing is allowed."""

    def __init__(self, on_excess: Callable[[str], None]) -> None:
        self._on_excess = on_excess
        self._spent = False
        self.renew()

    def renew(self) -> None:
        self._bytes = self._lines = self._brackets = self._stderr_bytes = 0

    def allows(self, data: bytes, *, in_lines: bool) -> bool:
        """`in_lines` is for a stream in which each line may be a message."""
        self._bytes += len(data)
        self._lines += (data.count(b"\n") or data.count(b"\r")) if in_lines else 0
        self._brackets += data.count(b"{") + data.count(b"[")
        if self._bytes > REPLY_BYTES:
            self.refuse(f"it sent more than {size_text(REPLY_BYTES)} for one request")
        elif self._lines > REPLY_LINES:
            self.refuse(f"it sent more than {REPLY_LINES:,} lines for one request")
        elif self._brackets > REPLY_BRACKETS:
            self.refuse(f"it sent more than {REPLY_BRACKETS:,} objects and arrays for one request")
        return not self._spent

    def allows_on_stderr(self, data: bytes) -> bool:
        self._stderr_bytes += len(data)
        if self._stderr_bytes > STDERR_BYTES:
            self.refuse(f"it wrote more than {size_text(STDERR_BYTES)} to stderr during one request")
        return not self._spent

    def refuse(self, reason: str) -> None:
        self._spent = True
        self._on_excess(reason)
