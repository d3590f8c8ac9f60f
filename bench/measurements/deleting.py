"""the daemon's CPU time for deleting an Agent, and one with ten times the results"""

import os
from collections.abc import Iterator

from .. import BenchError, Figure
from ..daemon import ASSISTANT, Daemon, serving
from .search import await_index

RESULTS = int(os.environ.get("BENCH_RESULTS", "200"))
MOST_TIMES = 13


def measure() -> Iterator[Figure]:
    for name, posture in (("released", "allow"), ("held", "approval_required")):
        few, many = _delete(RESULTS, posture), _delete(10 * RESULTS, posture)
        yield Figure(f"{RESULTS:,} {name} results", few, "ms")
        yield Figure(f"{10 * RESULTS:,} {name} results", many, "ms")
        if many > MOST_TIMES * (few + 1000 / os.sysconf("SC_CLK_TCK")):  # CPU time is counted in whole ticks
            raise BenchError(f"Ten times the {name} results take over {MOST_TIMES} times as long.")


def set_posture(daemon: Daemon, posture: str) -> None:
    """For what goes to the user."""
    policy = daemon.call("GET", "/api/teams/home/policy")
    edges = [edge | {"posture": posture} if edge["targetKind"] == "user" else edge for edge in policy["edges"]]
    daemon.call("PUT", "/api/teams/home/policy", {"expectedRevision": policy["revision"], "edges": edges})


def _delete(results: int, posture: str) -> float:
    with serving() as daemon:
        set_posture(daemon, posture)
        (daemon.home / "teams/home/a.txt").write_text("a")
        for _ in range(results):
            daemon.call("POST", f"{ASSISTANT}/runs", {"message": "/deliver a.txt"})
        if daemon.call("GET", "/api/quota")["usedBytes"] != results:
            raise BenchError("Some files were not delivered.")
        await_index(daemon)
        before = daemon.cpu_seconds()
        daemon.call("DELETE", ASSISTANT)
        return 1000 * (daemon.cpu_seconds() - before)
