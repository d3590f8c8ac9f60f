"""turnlog, Agno and Google ADK in turn, each with 1,000 conversations, over 16 connections"""

import itertools
import os
import statistics
import time
from collections.abc import Callable, Iterator

from .. import MIB, BenchError, Figure, chart, daemon, peers, wrk
from ..server import SCRATCH, Server

CONVERSATIONS = 1000
HISTORY_TURNS = 50
MOST_CREATES_EACH = 2000
MOST_TURNS = 6000
DRAIN_SECONDS = 1.5
ROUNDS = 9  # a shared machine's speed changes from one second to the next


class Contender:
    """A server with the same data as the others."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.conversations = [server.turn() for _ in range(CONVERSATIONS)]
        self.long = self.conversations.pop(0)
        for _ in range(HISTORY_TURNS - 1):
            server.turn(self.long)
        self.file = server.http.build_request("GET", server.save(os.urandom(MIB)))
        if len(server.send(self.file).content) < MIB:
            raise BenchError(f"{server.name} did not give the whole file back.")

    def list(self) -> float:
        return wrk.repeat(self.server.listing()).rate

    def history(self) -> float:
        return wrk.repeat(self.server.history(self.long)).rate

    def download(self) -> float:
        return wrk.repeat(self.file).rate

    def turn(self) -> float:
        """Spread over all conversations, because the peers' turns slow down as one grows."""
        targets = itertools.islice(itertools.cycle(self.conversations), MOST_TURNS)
        return wrk.in_order([list(map(self.server.turning, targets))]).median_ms

    def create(self) -> float:
        return wrk.in_order([self.server.creating(MOST_CREATES_EACH) for _ in range(wrk.CONNECTIONS)]).rate

    def memory(self) -> float:
        return self.server.memory_mib()


# Those that add data come last.
JOBS: list[tuple[str, str, Callable[[Contender], float]]] = [
    ("List a page", "requests/s", Contender.list),
    ("Read a 50-turn history", "requests/s", Contender.history),
    ("Download 1 MiB", "requests/s", Contender.download),
    ("One turn", "ms", Contender.turn),
    ("Create a conversation", "requests/s", Contender.create),
    ("Resident memory", "MiB", Contender.memory),
]


def measure() -> Iterator[Figure]:
    with daemon.serving() as ours, peers.serving(peers.Agno) as agno, peers.serving(peers.Adk) as adk:
        contenders, rows = [Contender(server) for server in (ours, agno, adk)], []
        for job, unit, work in JOBS:
            rounds = [[_alone(work, contender) for contender in contenders] for _ in range(ROUNDS)]
            values = dict(
                zip((ours.name, agno.name, adk.name), map(statistics.median, zip(*rounds, strict=True)), strict=True)
            )
            yield from (Figure(f"{job}, {name}", value, unit) for name, value in values.items())
            own, *others = values.values()
            lead = own / max(others) if unit == "requests/s" else min(others) / own
            yield Figure(f"{job}, lead", lead, "times the better peer")
            rows.append((job, unit, values))
        (SCRATCH / "peers.svg").write_text(chart.bars(rows))


def _alone(work: Callable[[Contender], float], contender: Contender) -> float:
    time.sleep(DRAIN_SECONDS)  # the server before may still be answering what wrk left behind
    return work(contender)
