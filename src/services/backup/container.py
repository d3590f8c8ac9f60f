"""What a home is restored from: an archive, exports or a replica."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ...storage.database import Db
from ...storage.home import Home
from ...storage.log import Record
from ...wire.checks import Damage
from ..maintenance.contents import Citation, Item
from ..progress import Progress


class Container:
    """A restore calls these methods in this order, each once. Whatever one of them raises, nothing has changed."""

    made_at: int | None = None  # None stands for the time of the last event

    def records(self) -> Iterable[Record]:
        """Every event from the first, in order. The restore checks their chain."""
        raise NotImplementedError

    def pieces(self, cited: Iterator[Citation]) -> Iterable[bytes]:
        """All its content, in any order, to be placed by hash. `cited` is what its whole log cites at the end."""
        raise NotImplementedError

    def skipped(self, absent: list[Item]) -> dict[str, Damage]:
        """Those of the items that never came which were damaged in the old home, by member. The rest is given up."""
        return {}

    def left_out(self) -> list[str]:
        return []

    def add_files(self, db: Db, home: Home) -> None:
        """Put in place what no event cites, such as workspaces. `db` shows the home as it is restored."""

    def before_moving_in(self, home: Home) -> None:
        """The home is checked, disarmed and closed."""


# It is given an empty folder for its own use.
Opener = Callable[[Path, Progress], Container]
