"""Ed25519 keys, and signatures as DSSE makes them. `cryptography` is loaded only when one is used."""

import hashlib
from dataclasses import dataclass, field
from typing import Self

import msgspec


@dataclass(frozen=True)
class Verifier:
    """A public key."""

    hex: str

    @classmethod
    def from_pem(cls, pem: bytes) -> Self | None:
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
        from cryptography.hazmat.primitives.serialization import load_pem_public_key

        try:
            key = load_pem_public_key(pem)
        except (ValueError, UnsupportedAlgorithm):
            return None
        return cls(key.public_bytes_raw().hex()) if isinstance(key, Ed25519PublicKey) else None

    @property
    def id(self) -> str:
        """The id that in-toto's and TUF's tools give this key, so that they find its signatures."""
        described = {"keytype": "ed25519", "keyval": {"public": self.hex}, "scheme": "ed25519"}
        return hashlib.sha256(msgspec.json.encode(described)).hexdigest()

    def pem(self) -> str:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
        from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.hex))
        return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()

    def signed(self, payload_type: str, payload: bytes, signature: bytes) -> bool:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.hex))
        try:
            key.verify(signature, _typed(payload_type, payload))
        except InvalidSignature:
            return False
        return True


@dataclass(frozen=True)
class Signer:
    """A private key."""

    secret: bytes = field(repr=False)
    public: Verifier

    @classmethod
    def from_pem(cls, pem: bytes) -> Self | None:
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        try:
            key = load_pem_private_key(pem, None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            return None
        if not isinstance(key, Ed25519PrivateKey):
            return None
        return cls(key.private_bytes_raw(), Verifier(key.public_key().public_bytes_raw().hex()))

    def sign(self, payload_type: str, payload: bytes) -> bytes:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return Ed25519PrivateKey.from_private_bytes(self.secret).sign(_typed(payload_type, payload))


def new_private_pem() -> bytes:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    return Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def _typed(payload_type: str, payload: bytes) -> bytes:
    """DSSE signs the type too, so that a checkpoint's signature can never pass for a proof's."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
