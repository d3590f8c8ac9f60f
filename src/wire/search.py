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
    hits: list[Hit]
