"""Tells the writer that it is `turnlog rebuild` which has locked the database, and that waiting will pay."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from . import disk
from .home import Home


@contextmanager
def held(home: Home, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """The lock is on the staging folder, so it needs no file of its own, and a kill leaves nothing behind."""
    disk.make_folder(home.staging)
    descriptor = os.open(home.staging, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def is_held(home: Home) -> bool:
    try:
        with held(home, fcntl.LOCK_SH | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True
