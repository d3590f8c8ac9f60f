"""one client listing conversations, while the daemon is idle and while it publishes 25 MiB files without a pause"""

import os
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from .. import MIB, BenchError, Figure, wrk
from ..daemon import ASSISTANT, Daemon, serving


def measure() -> Iterator[Figure]:
    rounds = []
    for _ in range(wrk.ROUNDS):
        with serving() as daemon:  # a new one, so that the quota has room
            for _ in range(20):
                daemon.turn()
            daemon.save(os.urandom(25 * MIB))
            rounds.append((_p99_ms(daemon), _while_publishing(daemon)))
    idle, busy = map(statistics.median, zip(*rounds, strict=True))
    yield Figure("Read, idle (p99)", idle, "ms")
    yield Figure("Read, while publishing (p99)", busy, "ms")
    yield Figure("Slower by", busy / idle, "times")


def _p99_ms(daemon: Daemon) -> float:
    return wrk.repeat(daemon.listing(), connections=1).p99_ms


def _while_publishing(daemon: Daemon) -> float:
    delivery = {"message": "/deliver data.bin", "conversationId": daemon.turn()}
    with ThreadPoolExecutor(1) as reader:
        reading = reader.submit(_p99_ms, daemon)
        while not reading.done():
            if not daemon.call("POST", f"{ASSISTANT}/runs", delivery)["resultIds"]:
                raise BenchError("A file was not delivered.")
        return reading.result()
