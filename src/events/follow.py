"""A follow: a folder of session files that an Agent's history keeps up with."""

from .base import Event, FolderPath, Id
from .names import Names


class FollowEvent(Event, frozen=True):
    follow_id: Id
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"follow:{self.follow_id}"


class FollowAdded(FollowEvent, frozen=True):
    """The daemon now imports the session files in a folder, as they grow."""

    type = "follow.added"
    path: FolderPath

    def sentence(self, names: Names) -> str:
        return f"Had {names.agent(self.agent_id)} follow the folder {self.path}."


class FollowPaused(FollowEvent, frozen=True):
    """A restored home reads a folder no more, until the owner adds it again."""

    type = "follow.paused"

    def sentence(self, names: Names) -> str:
        return f"Paused the following of {_folder(names)} by {names.agent(self.agent_id)}."


class FollowRemoved(FollowEvent, frozen=True):
    """A folder is no longer followed. What was imported from it stays."""

    type = "follow.removed"

    def sentence(self, names: Names) -> str:
        return f"Had {names.agent(self.agent_id)} stop following {_folder(names)}."


def _folder(names: Names) -> str:
    return f"the folder {names.earlier(FollowAdded)[0].path}"
