"""Taking one result or one conversation out of an archive."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...projections import results
from ...storage.database import Db
from ...storage.home import Home
from ...wire.errors import Damaged, InvalidRequest, NotFound
from ..maintenance import contents
from ..maintenance.contents import Item
from ..progress import Progress
from .container import Opener
from .restore import on_trial


@contextmanager
def found(archive: Opener, given: str, progress: Progress) -> Iterator[Item]:
    """The item whose id starts so, once the whole archive has been checked."""
    if not (start := given.strip().lower()):
        raise InvalidRequest("Give the id of a result or a conversation, or its first characters.")
    with on_trial(archive, progress) as made:
        item = _only_match(made.db, made.home, start)
        if any(damage.thing == item.thing for damage in made.backup.skipped):
            raise Damaged(f"{item.thing} was damaged when the backup was made. Take it from an older one.")
        yield item


def _only_match(db: Db, home: Home, start: str) -> Item:
    """A file that was never released stays private, here too."""
    matches = [
        item
        for item in contents.items(db, home)
        if item.id.startswith(start) and (item.kind == "lines" or (item.kind == "result" and results.find(db, item.id)))
    ]
    if not matches:
        raise NotFound(
            f"The backup holds no released result and no conversation {start!r}. If it was erased, try an older one."
        )
    if len(matches) > 1:
        raise InvalidRequest(f"{len(matches)} ids in the backup start with {start!r}. Give more of the id.")
    return matches[0]
