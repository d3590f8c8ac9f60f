"""The credentials of devices, and the owner's."""

from .base import Event, Id, Name, Sha256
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
