from typing import Annotated, Literal

from msgspec import Meta

from .base import Body, Listing, Wire

FollowState = Literal["following", "catching_up", "unavailable", "paused"]


class SkippedFile(Wire, frozen=True):
    """`path` is relative to the folder."""

    path: str
    reason: str


class Follow(Wire, frozen=True):
    """A followed folder. Of its `files`, some are `waiting` to be read and some were `skipped`.

    `skipped_files` names the first of those, and `problem` says why the folder is unavailable.
    """

    id: str
    agent_id: str
    path: str
    created_at: int
    state: FollowState
    files: int = 0
    waiting: int = 0
    skipped: int = 0
    skipped_files: tuple[SkippedFile, ...] = ()
    problem: str | None = None


class NewFollow(Body, frozen=True):
    path: Annotated[str, Meta(max_length=4096, description="A folder on the daemon's machine")]


class FollowReply(Wire, frozen=True):
    follow: Follow


class FollowList(Listing, frozen=True):
    follows: list[Follow]


class SessionFolder(Wire, frozen=True):
    """Where a coding agent keeps its sessions."""

    program: str
    path: str


class SessionFolders(Wire, frozen=True):
    folders: list[SessionFolder]
