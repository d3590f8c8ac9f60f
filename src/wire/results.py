from .base import Listing, Wire
from .conversations import Message


class Result(Wire, frozen=True):
    """The receipt of a delivered file. `session_id` is the id of the conversation that made it.

    `agent_name` is what its Agent was called then.
    """

    id: str
    team_id: str
    agent_id: str
    session_id: str
    tool_call_id: str
    name: str
    mime_type: str
    byte_length: int
    sha256: str
    created_at: int
    released_at: int | None
    deleted_at: int | None
    agent_name: str = ""


class ResultReply(Wire, frozen=True):
    result: Result


class ResultList(Listing, frozen=True):
    results: list[Result]


class ResultSource(Wire, frozen=True, omit_defaults=True):
    """The conversation that made a result, if it is still there and whole."""

    available: bool
    agent_id: str | None = None
    session_id: str | None = None
    messages: list[Message] | None = None


class Quota(Wire, frozen=True):
    limit_bytes: int
    used_bytes: int
    released_bytes: int
    private_bytes: int
