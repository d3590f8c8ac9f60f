from .base import Listing, Wire
from .conversations import Role


class Hit(Wire, frozen=True):
    """A match in a title has no `message_id` and no `role`."""

    agent_id: str
    conversation_id: str
    title: str
    message_id: str | None
    role: Role | None
    snippet: str


class HitList(Listing, frozen=True):
    """`behind` says that the index has not yet taken in all that was said, so matches may be missing."""

    hits: list[Hit]
    behind: bool = False
