"""Tells the writer that it is `turnlog rebuild` which has locked the database, and that waiting will pay."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from . import disk
from .home import Home


@contextmanager
def held(home: Home, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """The lock is on the staging folder, so it needs no file of its own, and a kill leaves nothing behind."""
    disk.make_folder(home.staging)
    with disk.descriptor_of(home.staging) as folder:
        fcntl.flock(folder, mode)
        yield


def is_held(home: Home) -> bool:
    try:
        with held(home, fcntl.LOCK_SH | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True
