from .base import Listing, Wire


class Pairing(Wire, frozen=True):
    """A Telegram chat, and the Agent that it talks to."""

    chat_id: int
    agent_id: str
    created_at: int


class PairingCode(Wire, frozen=True):
    code: str
    expires_at: int


class PairingList(Listing, frozen=True):
    pairings: list[Pairing]
