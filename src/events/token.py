"""The credentials of devices, and the owner's."""

from .base import Event, Id, Name, Sha256, TextId
from .names import Names


class TokenEvent(Event, frozen=True):
    token_id: Id

    @property
    def stream(self) -> str:
        return f"token:{self.token_id}"


class TokenCreated(TokenEvent, frozen=True):
    """A device got a credential. Its secret has 256 random bits, so the hash gives nothing away."""

    type = "token.created"
    label: Name
    read_only: bool
    sha256: Sha256

    def sentence(self, names: Names) -> str:
        access = "read-only" if self.read_only else "read-write"
        return f"Gave device {names.device(self.token_id)} a {access} credential."


class TokenLimited(TokenEvent, frozen=True):
    """A new credential got limits. `user` is a keyed hash. `user_id` and `label` are an end user's erasable text."""

    type = "token.limited"
    team_id: Id | None
    agent_id: Id | None
    user: Sha256 | None
    user_id: TextId | None
    label: TextId | None
    expires_at: int | None

    def sentence(self, names: Names) -> str:
        limits = (
            self.team_id and f"Team {self.team_id}",
            self.agent_id and f"Agent {names.agent(self.agent_id)}",
            self.user and "one end user",
            "a set time" if self.expires_at else None,
        )
        return (
            f"Limited the credential of device {names.device(self.token_id)} to {' and '.join(filter(None, limits))}."
        )


class TokenRevoked(TokenEvent, frozen=True):
    """A device's credential stopped working."""

    type = "token.revoked"

    def sentence(self, names: Names) -> str:
        return f"Revoked the credential of device {names.device(self.token_id)}."


class OwnerTokenReplaced(Event, frozen=True):
    """The daemon started with another owner's token than the last time. Nothing here is derived from either."""

    type = "token.replaced"

    def sentence(self, names: Names) -> str:
        return "Replaced the owner's token."

    @property
    def stream(self) -> str:
        return "home"
