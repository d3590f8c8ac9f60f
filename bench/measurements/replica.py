"""a replica on a local S3 server: what it costs a turn, its lag, its requests, and the restore of 1 GiB"""

import os
import shutil
import statistics
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.s3 import MISSING, s3_server
from turnlog.services.replica.encryption import new_key

from .. import BenchError, Figure, milliseconds
from ..commands import command_figures
from ..daemon import Daemon, serving
from ..server import scratch_folder
from .backup import SIZES

ROUNDS, TURNS_IN_A_ROUND, CONVERSATIONS = 9, 300, 20
LAG_SECONDS, IDLE_SECONDS, SETTLE_SECONDS = 60, 130, 8
LONE_TURNS = 10
DAY_SECONDS = 86_400


def measure() -> Iterator[Figure]:
    with _replica() as (variables, metrics), serving(variables) as daemon:
        conversations = [daemon.turn() for _ in range(CONVERSATIONS)]
        yield from _turns(daemon, conversations)

        before, days = _requests(daemon, metrics), LAG_SECONDS / DAY_SECONDS
        lags = _lags(daemon, conversations)
        yield Figure("Lag while never idle, median", statistics.median(lags), "ms")
        yield Figure("Lag while never idle, p99", statistics.quantiles(lags, n=100)[-1], "ms")
        yield Figure("Requests, never idle", (_requests(daemon, metrics) - before) / days, "a day")

        before = _requests(daemon, metrics)
        for number in range(LONE_TURNS):
            daemon.turn(conversations[number % CONVERSATIONS])
            after = _requests(daemon, metrics)
        yield Figure("Requests, 1,000 lone turns", 1000 * (after - before) / LONE_TURNS, "a day")
        time.sleep(IDLE_SECONDS)
        yield Figure("Requests, idle", (_requests(daemon, metrics) - after) * DAY_SECONDS / IDLE_SECONDS, "a day")

    with _replica() as (variables, _), scratch_folder() as folder:
        with serving(variables) as daemon:
            for size in SIZES:
                daemon.save(os.urandom(size))
            _catch_up(daemon)
            yield Figure("Shipping the results, peak memory", daemon.memory_mib("VmHWM"), "MiB")
        yield from command_figures("Restore", folder / "restored", "replica", "restore", variables=variables)


@contextmanager
def _replica() -> Iterator[tuple[dict[str, str], str]]:
    """Gives the variables that lead to a new bucket, and the address of its server's metrics."""
    if not shutil.which("weed"):
        raise BenchError(MISSING)
    with s3_server() as server:
        bucket = server.new_bucket()
        yield bucket.environment | {"TURNLOG_REPLICA_URL": bucket.url, "TURNLOG_REPLICA_KEY": new_key()}, server.metrics


def _turns(shipping: Daemon, conversations: list[str]) -> Iterator[Figure]:
    """Means, since a median would leave out the turns that meet a shipment. The two daemons take turns."""
    with serving() as plain:
        sides = {plain: [plain.turn() for _ in conversations], shipping: conversations}
        rounds: dict[Daemon, list[float]] = {daemon: [] for daemon in sides}
        for _ in range(ROUNDS):
            for daemon, its in sides.items():
                turns = (partial(daemon.turn, its[number % len(its)]) for number in range(TURNS_IN_A_ROUND))
                rounds[daemon].append(statistics.fmean(map(milliseconds, turns)))
            _catch_up(shipping)
            time.sleep(SETTLE_SECONDS / 4)
    without, with_one = map(statistics.median, rounds.values())
    yield Figure("A turn without a replica", without, "ms")
    yield Figure("A turn with one", with_one, "ms")
    yield Figure("Slower by", 100 * (with_one / without - 1), "%")


def _lags(daemon: Daemon, conversations: list[str]) -> list[float]:
    """For turns that come without a pause, the time from each answer to the report that it is shipped."""
    waiting: deque[tuple[int, float]] = deque()
    lags: list[float] = []
    end, turns = time.perf_counter() + LAG_SECONDS, cycle(conversations)
    while (busy := time.perf_counter() < end) or waiting:
        if busy:
            daemon.turn(next(turns))
        answered, replica = time.perf_counter(), _status(daemon)
        if busy:
            waiting.append((replica["position"], answered))
        while waiting and waiting[0][0] <= replica["shippedPosition"]:
            lags.append(1000 * (time.perf_counter() - waiting.popleft()[1]))
    return lags


def _requests(daemon: Daemon, metrics: str) -> float:
    """As the server counts them, once the daemon has shipped and tidied."""
    _catch_up(daemon)
    time.sleep(SETTLE_SECONDS)
    families = text_string_to_metric_families(httpx.get(metrics, trust_env=False).text)
    counts = [one.value for family in families for one in family.samples if one.name == "SeaweedFS_s3_request_total"]
    if not counts:
        raise BenchError("The S3 server does not count its requests.")
    return sum(counts)


def _catch_up(daemon: Daemon) -> None:
    while (replica := _status(daemon))["shippedPosition"] < replica["position"]:
        time.sleep(0.05)


def _status(daemon: Daemon) -> Any:
    if (replica := daemon.call("GET", "/api/replica"))["problem"]:
        raise BenchError(replica["problem"])
    return replica
