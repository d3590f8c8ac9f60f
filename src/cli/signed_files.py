"""Reading the keys, proofs and checkpoints that people hand to a command, however their shell saved them."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from ..formats.text_files import decode_text
from ..services.signing.ed25519 import Verifier
from ..wire.errors import InvalidRequest
from ..wire.limits import MIB
from .exits import UsageError
from .streams import name_of, reading

T = TypeVar("T")

MOST_BYTES = MIB


def public_key(given: str) -> Verifier:
    """A PEM file, or its text."""
    pem = given if "-----BEGIN" in given and not os.path.exists(given) else text_of(Path(given))
    if key := Verifier.from_pem(pem.encode(errors="replace")):
        return key
    raise UsageError("--key takes an Ed25519 public key in PEM, as `turnlog key show` prints it.")


def text_of(path: Path) -> str:
    with reading(path) as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise InvalidRequest(f"{name_of(path)} is too large for a proof, a checkpoint or a key. Check the arguments.")
    return decode_text(data)


def parsed(text: str, kind: type[T], complaint: str) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{complaint}: {error}.") from None
