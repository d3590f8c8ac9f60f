"""The replica's key. Every object is an age file, so the standard tool opens it too."""

import importlib
import re
from types import ModuleType
from typing import IO

from ...wire.errors import Damaged, HomeUnusable


def library(name: str) -> ModuleType:
    """One of the extra `replica`. Only a home that has a replica loads them."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise HomeUnusable(
            "turnlog was installed without its extra `replica`. Install it again, as in: pip install '.[replica]'"
        ) from None


def new_key() -> str:
    return str(library("pyrage").x25519.Identity.generate())


class Key:
    def __init__(self, given: str | None) -> None:
        """`given` may be the whole file that age-keygen writes."""
        self._age = library("pyrage")
        if not given:
            raise HomeUnusable(
                "TURNLOG_REPLICA_KEY is not set. Set it to the replica's key. "
                "For a new replica, `turnlog replica keygen` makes one."
            )
        found = re.search(r"AGE-SECRET-KEY-1\w+", given.upper())
        try:
            self._identity = self._age.x25519.Identity.from_str(found[0] if found else "")
        except self._age.IdentityError:
            raise HomeUnusable(
                "TURNLOG_REPLICA_KEY is not a whole key. Copy all that `turnlog replica keygen` printed: "
                "74 characters that start with AGE-SECRET-KEY-1."
            ) from None

    def encrypt(self, plain: IO[bytes], sealed: IO[bytes]) -> None:
        self._age.encrypt_io(plain, sealed, [self._identity.to_public()])

    def decrypt(self, sealed: IO[bytes], plain: IO[bytes], name: str) -> None:
        try:
            self._age.decrypt_io(sealed, plain, [self._identity])
        except (self._age.DecryptError, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # the disk's fault, and not the object's
                raise
            if "No matching keys" in str(error):
                raise HomeUnusable(
                    "TURNLOG_REPLICA_KEY does not open this replica. Set the key that it was made with."
                ) from None
            raise Damaged(f"The replica's object {name} is altered or cut short.") from None
