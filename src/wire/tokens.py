from typing import Annotated, Literal

from msgspec import Meta

from ..formats.times import YEAR_9999
from .base import Body, Listing, Wire
from .conversations import Key

Rights = Literal["read", "write", "owner"]


class Token(Wire, frozen=True):
    """A device's credential, without its secret."""

    id: str
    label: str
    read_only: bool
    created_at: int
    team_id: str | None = None
    agent_id: str | None = None
    user_id: str | None = None
    expires_at: int | None = None


class NewToken(Body, frozen=True):
    """Every limit that is given holds. `agentId` may be a name, and `expiresAt` is in epoch milliseconds."""

    label: str
    read_only: bool = False
    team_id: str | None = None
    agent_id: str | None = None
    user_id: Key | None = None
    expires_at: Annotated[int, Meta(ge=0, lt=YEAR_9999)] | None = None


class IssuedToken(Wire, frozen=True):
    """`token` is shown this once."""

    token: str
    id: str


class NotifySecret(Wire, frozen=True):
    secret: str


class TokenList(Listing, frozen=True):
    tokens: list[Token]


class Login(Body, frozen=True):
    token: str


class Session(Wire, frozen=True):
    """`csrf_token` goes in the header `x-turnlog-csrf` of every write that a cookie signs."""

    csrf_token: str | None
    rights: Rights


class NewSignInLink(Body, frozen=True):
    next: Annotated[str, Meta(max_length=2000)] | None = None


class SignInLink(Wire, frozen=True):
    url: str
    expires_at: int
