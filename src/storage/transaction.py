"""What a command can do while the writer runs it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..events.base import Event
from ..wire.errors import TurnlogError
from . import disk, file_steps
from .database import Db
from .home import Home
from .log import EventLog, Payload, Stamp

Projector = Callable[[Db, Event, Stamp], None]


class Transaction:
    """All of it happens or none. `db` shows the views with every earlier command applied, so checks are exact."""

    def __init__(self, log: EventLog, home: Home, project: Projector, actor: str, now: int) -> None:
        self.db = log.db
        self.home = home
        self.actor = actor
        self.now = now
        self.events: list[Event] = []
        self.staged: list[Path] = []
        self.targets: dict[Path, Path] = {}  # of the staged files
        self.makes_folders = False
        self.removed: list[Path] = []  # where the removed files are put, for `Store.erase` to delete
        self.erases = False  # whether to wait a moment for readers, so that the WAL can be emptied
        self.discards = False  # whether the WAL is to be emptied as soon as no reader is in the way
        self._log = log
        self._project = project

    def emit(self, events: Iterable[Event]) -> None:
        for event in events:
            position = self._log.append(Payload(self.now, self.actor, event))
            self._project(self.db, event, Stamp(position, self.now, self.actor))
            self.events.append(event)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A part of a command that may be refused, and then leaves nothing, while the rest goes on."""
        events, staged = len(self.events), len(self.staged)
        self.db.execute("SAVEPOINT attempt")
        try:
            yield
        except TurnlogError:
            self.db.execute("ROLLBACK TO attempt")
            del self.events[events:]
            self.discard_staged(keep=staged)
            raise
        finally:
            if self.db.in_transaction:  # a full disk may have ended it
                self.db.execute("RELEASE attempt")

    def new_file(self, target: Path) -> BinaryIO:
        """A file to write and close, which takes the place of `target` if the transaction commits."""
        self.adopt(staged := file_steps.staging_path(self.home), target)
        return open(staged, "xb", opener=disk.private)

    def adopt(self, staged: Path, target: Path) -> None:
        self.staged.append(staged)
        self.targets[staged] = target
        file_steps.note(self.db, self.home, "move", target, staged)

    def make_folder(self, target: Path) -> None:
        self.makes_folders = True
        file_steps.note(self.db, self.home, "make_folder", target)

    def remove(self, target: Path) -> None:
        self.removed.append(aside := file_steps.staging_path(self.home))
        file_steps.note(self.db, self.home, "remove", target, aside)

    def discard_staged(self, keep: int = 0) -> None:
        while len(self.staged) > keep:
            with suppress(OSError):  # the next start clears what is left
                self.staged.pop().unlink()
