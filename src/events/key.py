"""The key that signs proofs and checkpoints. Only its public half is ever in the log."""

from ..formats.phrases import short
from .base import Event, Id, Sha256
from .names import Names


class KeyChanged(Event, frozen=True):
    """The home began to sign with this Ed25519 key, its first or another. `publicKey` is its 32 bytes in hex."""

    type = "key.changed"
    key_id: Sha256
    public_key: Id

    def sentence(self, names: Names) -> str:
        earlier = names.earlier(KeyChanged)
        former = f", in place of {short(earlier[-1].key_id)}" if earlier else ""
        return f"Began to sign with key {short(self.key_id)}{former}."

    @property
    def stream(self) -> str:
        return "key"
