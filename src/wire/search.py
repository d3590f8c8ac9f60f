from typing import Literal

from .base import Listing, Wire
from .conversations import Role

# Where a search can look. `tool` is both calls and their output.
SearchRole = Literal["user", "assistant", "tool", "system", "title", "result"]


class Hit(Wire, frozen=True):
    """A match in a title has no `message_id` and no `role`. Nor has one in a result's name, which is its `title`."""

    agent_id: str
    conversation_id: str
    title: str
    message_id: str | None
    role: Role | None
    snippet: str
    at: int = 0
    result_id: str | None = None


class HitList(Listing, frozen=True):
    """`behind` says that the index has not yet taken in all that was said, so matches may be missing."""

    hits: list[Hit]
    behind: bool = False
