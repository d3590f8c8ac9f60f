"""The ways that a conversation has gone."""

from typing import Annotated

from msgspec import Meta

from .base import Body, Listing, Wire
from .conversations import ExpectedSelection


class Branch(Wire, frozen=True):
    """Its `id` is that of its last message. `begins` is the start of its first words since it parted from another."""

    id: str
    current: bool
    message_count: int
    updated_at: int
    begins: str
    ends: str


class BranchList(Listing, frozen=True):
    branches: list[Branch]


class SwitchBranch(Body, frozen=True):
    expected_selection: ExpectedSelection
    branch_id: Annotated[str, Meta(min_length=1, max_length=200)]


class BranchReply(Wire, frozen=True):
    branch: Branch
