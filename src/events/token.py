"""A device's credential."""

from .base import Event, Id, Name, Sha256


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


class TokenRevoked(TokenEvent, frozen=True):
    """A device's credential stopped working."""

    type = "token.revoked"
