"""`--expect` and `--key`, as `verify` and `events verify` take them."""

import os
import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..formats.phrases import short
from ..services.signing import checkpoints
from ..services.signing.ed25519 import Verifier
from ..wire.proofs import Checkpoint
from . import signed_files
from .display.output import when
from .exits import UsageError

Expect = Annotated[
    str | None, Parameter(help="A checkpoint, its file, or a head's hash that you noted. The log must still hold it.")
]
Key = Annotated[
    str | None,
    Parameter(help="A file from `key show`. The checkpoint must be signed with it.", allow_leading_hyphen=True),
]


def expected(given: str | None, key: str | None) -> Checkpoint | str | None:
    """A checkpoint whose signature holds, or the start of a hash."""
    if given is None or re.fullmatch(r"[0-9a-f]{16,64}", given.strip().lower()):
        if key is not None:
            raise UsageError("--key checks a checkpoint's signature. Give one with --expect.")
        return given and given.strip().lower()
    if os.path.exists(given):
        given = signed_files.text_of(Path(given))
    elif not given.lstrip().startswith("{"):
        raise UsageError(
            "--expect takes a checkpoint or its file, or a hash as `verify` prints it, or at least its first 16 "
            "characters. There is no such file."
        )
    checkpoint = signed_files.parsed(given, Checkpoint, "--expect is not one line of `turnlog audit checkpoint`")
    checkpoints.require_genuine(checkpoint, None if key is None else signed_files.public_key(key))
    return checkpoint


def held_line(expect: Checkpoint | str | None) -> str | None:
    if not isinstance(expect, Checkpoint):
        return None
    signed = f"signed {when(expect.at)} with key {short(Verifier(expect.public_key).id)}"
    return f"The log holds the checkpoint of event {expect.position:,}, {signed}."
