"""Building a home from a container, in a temporary folder."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ...events.catalog import topic_of
from ...events.team import TeamCreated
from ...projections import agents, conversations, projector, results, teams, users
from ...storage import disk, log
from ...storage.database import Db, connect, refusing, transaction
from ...storage.home import Home
from ...wire.base import EVERYTHING
from ...wire.checks import Backup, Damage, LogHead
from ...wire.errors import Damaged, InvalidRequest
from ...wire.teams import SLUG
from ..audit import state
from ..audit.reading import read
from ..maintenance.contents import Item
from ..maintenance.snapshot import replay
from ..maintenance.verify import content_damage
from ..moments import Moment
from ..progress import Progress
from ..store import create_tables
from . import placing
from .container import Container, Opener

_NOT_GIVEN = "was not in what was restored", "Restore from a copy that has it, if you need it."
_ERASED = "was erased by a later event", "Only a copy from before that has it."


class Built(NamedTuple):
    """`lost` are the items that `backup.unavailable` lists."""

    container: Container
    home: Home
    db: Db
    backup: Backup
    lost: list[Item]
    split_change: tuple[int, int] | None


@contextmanager
def built(open_container: Opener, scratch: Path, until: Moment | None, progress: Progress) -> Iterator[Built]:
    """Events after `until` are no part of the home, so what they erased is in it if the container still has it."""
    given, home = scratch / "given", Home(scratch / "home")
    for folder in (given, home.root):
        folder.mkdir(disk.FOLDER_MODE)
    container = open_container(given, progress)
    home.prepare()
    with refusing(), closing(connect(home.database, write=True)) as db:
        db.execute("PRAGMA journal_mode = OFF")  # a failure discards the whole folder; the daemon turns WAL on again
        db.execute("PRAGMA temp_store = FILE")
        with transaction(db, write=True):
            create_tables(db)
            log.load(db, container.records())
            if not (last := log.head(db)[0]):
                raise Damaged("There are no events to restore.")
            position = _position_of(db, until, progress)
            later_teams, split_change = _teams_made_after(db, position), _change_split_at(db, position, last)
            _replay(db, progress)
            placing.note_citations(db)  # an archive is checked against its whole log
            if position < last:
                db.execute("DELETE FROM events WHERE position > ?", (position,))
                _replay(db, progress)
                placing.note_citations(db)
            erased = placing.place_all(db, home, container, last, progress)
            absent = _absent(db, home, progress)
            skipped = container.skipped([item for item in absent if (item.kind, item.id) not in erased])
        container.add_files(db, home)
        _remove_other_workspaces(db, home, later_teams)
        _remove_other_users_folders(db, home)
        lost = [item for item in absent if item.member not in skipped]
        backup = Backup(
            LogHead(*log.head(db)),
            (position == last and container.made_at) or read(*log.records(db, position - 1)).at,
            [skipped[item.member] for item in absent if item.member in skipped],
            container.left_out(),
            [Damage(item.thing, *(_ERASED if (item.kind, item.id) in erased else _NOT_GIVEN)) for item in lost],
        )
        db.execute("PRAGMA journal_mode = WAL")
        yield Built(container, home, db, backup, lost, split_change)


def _position_of(db: Db, until: Moment | None, progress: Progress) -> int:
    if position := state.position_at(db, until, progress):
        return position
    raise InvalidRequest("--until is before the first event, so there would be nothing to restore. Give a later one.")


def _change_split_at(db: Db, position: int, last: int) -> tuple[int, int] | None:
    """The events of one change share their time. Two changes may too, so this can only be a warning."""

    def time_of(other: int) -> int:
        return read(*log.records(db, other - 1, 1)).at

    at = time_of(position)
    before, after = (
        list(takewhile(lambda other: time_of(other) == at, side))
        for side in (range(position, 0, -1), range(position + 1, last + 1))
    )
    return (before[-1], after[-1]) if after else None


def _teams_made_after(db: Db, position: int) -> set[str]:
    records = log.records(db, position, topics=[topic_of(TeamCreated)])
    made: list[TeamCreated] = [log.DECODERS[record.topic](record.state).data for record in records]
    return {event.team_id for event in made}


def _replay(db: Db, progress: Progress) -> None:
    """Ids become paths, and those of a forged log could be anything."""
    replay(db, progress, scratch=False)
    ids = [team.id for team in teams.page(db, EVERYTHING)[0]]
    ids += [one for agent in agents.page(db, None, EVERYTHING) for one in (agent.id, agent.team_id)]
    ids += [one for conversation in conversations.every(db) for one in (conversation.id, conversation.agent_id)]
    ids += [result.id for result in results.stored(db)] + projector.cited_texts(db)
    for one in ids:
        if not re.search(SLUG, one):
            raise Damaged(f"The log has the id {one[:100]!r}, which could lead outside the home. It was forged.")


def _absent(db: Db, home: Home, progress: Progress) -> list[Item]:
    """A transcript that lacks a piece cannot be read at all, so the rest of it goes too."""
    absent = [item for item, _ in content_damage(db, home, progress)]
    for item in absent:
        if item.kind == "lines":
            (home.root / item.member).unlink(missing_ok=True)
    return absent


def _remove_other_workspaces(db: Db, home: Home, later_teams: set[str]) -> None:
    """Or else a Team of the same id would find another's files in its own."""
    own = {team.id for team in teams.page(db, EVERYTHING)[0]} - later_teams
    for folder in [*home.user_folders.glob("*"), *home.teams.iterdir()]:
        if folder.name not in own and folder != home.user_folders:
            disk.remove(folder)


def _remove_other_users_folders(db: Db, home: Home) -> None:
    """A replica gets the event that erases a user before it loses their folder."""
    kept_users = users.known(db)
    for folder in list(home.user_folders.glob("*/*")):
        if folder.name not in kept_users:
            disk.remove(folder)
