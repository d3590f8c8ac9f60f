"""What a query is made of, on any database."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ...formats.rows import Heading, Row
from ...wire.limits import ROW_BYTES, size_text

T = TypeVar("T")

Answer = tuple[list[Heading], Iterator[Row]]
Consumer = Callable[[list[Heading], Iterator[Row]], T]

READ_ONLY = "Sources are read-only: send one SELECT statement."
ROW_TOO_LARGE = f"A row may have {size_text(ROW_BYTES)} at most. Ask for fewer columns, or for part of a long value."


class SourceError(Exception):
    """A query failed. The message is safe to show and to store: it holds no address and no password."""


class TooSlow(SourceError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The query was stopped after {seconds:g} seconds. Ask for less.")


class QueryStopper:
    """Stops a query from another thread."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self._lock = threading.Lock()  # a connection must not close while it is being interrupted
        self._interrupt: Callable[[], None] | None = None

    @contextmanager
    def attached(self, interrupt: Callable[[], None]) -> Iterator[None]:
        self._interrupt = interrupt
        try:
            yield
        finally:
            with self._lock:
                self._interrupt = None

    def interrupt(self) -> None:
        with self._lock:
            if self._interrupt:
                self._interrupt()

    def check(self) -> None:
        if self.requested.is_set():
            raise SourceError("The query was stopped.")
