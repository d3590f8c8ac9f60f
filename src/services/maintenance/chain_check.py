"""Checking the chain in a process of its own, so that a long replay has a second core do it."""

import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...storage import chain, log
from ...storage.database import Db, connect
from ...storage.home import Home
from ..progress import EVENTS_AT_ONCE

WORTH_A_PROCESS_EVENTS = 50_000  # starting one costs as much as checking these


@contextmanager
def meanwhile(db: Db, home: Home, last: int) -> Iterator[None]:
    """Raises at the end of the block if the chain is broken up to `last`, in the place of what the block raised."""
    if last < WORTH_A_PROCESS_EVENTS:
        _check(db, last)
        yield
        return
    command = [sys.executable, "-P", "-m", __name__, str(home.database), str(last)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            yield
        except Exception:
            _require_success(child, db, last)
            raise
        else:
            _require_success(child, db, last)
        finally:
            child.kill()


def _require_success(child: subprocess.Popen[bytes], db: Db, last: int) -> None:
    """A failed check is made again here, which tells damage from a child that was killed, and words it."""
    if child.wait():
        _check(db, last)


def _check(db: Db, last: int) -> None:
    """Each page is read on its own, because a long snapshot would hold erasures up."""
    position, digest = 0, log.GENESIS_HASH
    while position < last and (page := list(log.records(db, position, EVENTS_AT_ONCE))):
        deque(chain.checked(iter(page), position, digest), maxlen=0)
        position, digest = page[-1].position, page[-1].hash


if __name__ == "__main__":
    with closing(connect(Path(sys.argv[1]))) as reader:
        _check(reader, int(sys.argv[2]))
