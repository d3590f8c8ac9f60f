"""A checkpoint: the log's head, signed, for keeping outside the home.

Whoever rewrote a log could have put any key in it. So a checkpoint carries its own key, and is never checked with the
log's newest. The log is asked about the key only once it has shown the checkpoint's hash, which covers that answer.
"""

from collections import deque

from ...formats.phrases import short
from ...storage import chain, log
from ...storage.database import Db
from ...wire.errors import IntegrityFailed
from ...wire.proofs import Checkpoint
from ..progress import EVENTS_AT_ONCE, Progress, reporting
from . import keys
from .ed25519 import Signer, Verifier

PAYLOAD_TYPE = "application/vnd.turnlog.checkpoint"


def make(db: Db, signer: Signer, now: int, progress: Progress) -> Checkpoint:
    """A broken chain raises, since a signature would vouch for it."""
    position, digest = log.head(db)
    deque(reporting(chain.checked(log.records(db)), progress, "Checking the chain", position, EVENTS_AT_ONCE), maxlen=0)
    signature = signer.sign(PAYLOAD_TYPE, _payload(position, digest, now))
    return Checkpoint(position, digest, now, signer.public.hex, signature.hex())


def require_genuine(checkpoint: Checkpoint, trusted: Verifier | None) -> None:
    key, payload = Verifier(checkpoint.public_key), _payload(checkpoint.position, checkpoint.hash, checkpoint.at)
    if not key.signed(PAYLOAD_TYPE, payload, bytes.fromhex(checkpoint.signature)):
        raise IntegrityFailed("The checkpoint's signature does not match: it was changed after it was signed.")
    if trusted and trusted != key:
        raise IntegrityFailed(f"The checkpoint was signed with key {short(key.id)}, not with {short(trusted.id)}.")


def problem_in(db: Db, checkpoint: Checkpoint) -> str | None:
    named = keys.history(db, checkpoint.position)
    return problem(checkpoint, log.head(db)[0], log.hash_at(db, checkpoint.position), named[-1] if named else None)


def problem(
    checkpoint: Checkpoint, last: int, hash_there: str | None, key_there: Verifier | None, *, from_start: bool = True
) -> str | None:
    """What is wrong with a log that ends at `last`, and has that hash and that key at the checkpoint's position.

    A part of a log that is not `from_start` may name no key.
    """
    at = f"event {checkpoint.position:,}"
    if last < checkpoint.position:
        return f"ends at event {last:,}, before the checkpoint's {at}: it was cut back, or is of another home"
    if hash_there != checkpoint.hash:
        return f"has another hash than the checkpoint at {at}: it was rewritten, or is of another home"
    if (key_there or from_start) and key_there != Verifier(checkpoint.public_key):
        return f"does not name the checkpoint's key at {at}: this home did not sign it"
    return None


def _payload(position: int, digest: str, at: int) -> bytes:
    return f"{position} {digest} {at}".encode()
