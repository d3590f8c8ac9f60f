"""Sealing a statement in a DSSE envelope, and opening one. Neither needs a home."""

import msgspec

from ...formats.phrases import short
from ...wire.errors import IntegrityFailed
from ...wire.proofs import Proof, Signature, Statement
from .ed25519 import Signer, Verifier

IN_TOTO = "application/vnd.in-toto+json"


def seal(statement: Statement, signer: Signer) -> Proof:
    payload = msgspec.json.encode(statement)
    return Proof(IN_TOTO, payload, [Signature(signer.sign(IN_TOTO, payload), signer.public.id)])


def opened(proof: Proof, key: Verifier, sha256: str) -> Statement:
    """What a proof says, if this key signed it and it is about the file with this hash."""
    _require_signed(proof, key)
    try:
        statement = msgspec.json.decode(proof.payload, type=Statement)
    except ValueError as error:
        raise IntegrityFailed(f"The key signed this, but not as a proof of a result: {error}.") from None
    (subject,) = statement.subject
    if subject.digest.sha256 != sha256:
        raise IntegrityFailed(
            f"This is another file than the proof's {subject.name}, or it was changed. "
            f"Its SHA-256 is {sha256}, and the proof has {subject.digest.sha256}."
        )
    return statement


def _require_signed(proof: Proof, key: Verifier) -> None:
    if proof.payload_type == IN_TOTO and any(key.signed(IN_TOTO, proof.payload, one.sig) for one in proof.signatures):
        return
    claimed = [one.keyid for one in proof.signatures if one.keyid]
    if claimed and key.id not in claimed:
        raise IntegrityFailed(
            f"The proof names key {short(claimed[0])}, and this is key {short(key.id)}. It is from another home, "
            "or older than a change of key. A home prints an earlier key with `turnlog key show ID`."
        )
    raise IntegrityFailed("The proof's signature does not match: it was changed after it was signed.")
