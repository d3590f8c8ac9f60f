"""A Team: a workspace, its Agents and their results."""

from ..wire.base import one_line
from ..wire.errors import AlreadyExists, TeamNotEmpty
from ..wire.limits import TITLE_CHARACTERS
from .base import Event, FolderPath, Id, Name
from .names import Names


class TeamEvent(Event, frozen=True):
    team_id: Id

    @property
    def stream(self) -> str:
        return f"team:{self.team_id}"


class TeamCreated(TeamEvent, frozen=True):
    """A Team was made. `link` is its workspace if that lies outside the home."""

    type = "team.created"
    name: Name
    link: FolderPath | None

    def sentence(self, names: Names) -> str:
        linked = f", linked to {self.link}" if self.link else ""
        return f"Created Team {self.team_id}{linked}."


class TeamDeleted(TeamEvent, frozen=True):
    """A Team was deleted, with its results and the workspace that turnlog owned."""

    type = "team.deleted"

    def sentence(self, names: Names) -> str:
        return f"Deleted Team {self.team_id} and its results."


def create(team_id: str, name: str | None, link: str | None, *, taken: bool) -> list[Event]:
    name = team_id if name is None else one_line(name, "Team's name", TITLE_CHARACTERS)
    if taken:
        raise AlreadyExists(f"There is already a Team {team_id!r}. Choose another id.")
    return [TeamCreated(team_id, name, link)]


def delete(team_id: str, members: int) -> list[Event]:
    if members:
        raise TeamNotEmpty(f"Team {team_id!r} still has {members} Agent(s). Move or delete them first.")
    return [TeamDeleted(team_id)]
