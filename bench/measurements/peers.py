"""turnlog, Agno and Google ADK in turn, each with 1,000 conversations, over 16 connections"""

import itertools
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .. import MIB, BenchError, Figure, chart, daemon, peers, wrk
from ..server import SCRATCH, Server

CONVERSATIONS = 1000
HTTP_CONVERSATIONS = 200
HISTORY_TURNS = 50
MOST_CREATES_EACH = 600
MOST_TURNS = 2000
IDLE_SECONDS = 0.35  # longer than turnlog's index waits for more
ROUNDS = 5  # a shared machine's speed changes from one second to the next


class Contender:
    """A server with the same data as the others."""

    def __init__(self, server: Server, conversations: int) -> None:
        self.server = server
        self.conversations = [server.turn() for _ in range(conversations)]

    def add_history_and_file(self) -> None:
        server, self.long = self.server, self.conversations.pop(0)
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


Job = tuple[str, str, Callable[[Contender], float]]
Row = tuple[str, str, dict[str, float]]

# Those that add data come last.
JOBS: list[Job] = [
    ("List a page", "requests/s", Contender.list),
    ("Read a 50-turn history", "requests/s", Contender.history),
    ("Download 1 MiB", "requests/s", Contender.download),
    ("One turn", "ms", Contender.turn),
    ("Create a conversation", "requests/s", Contender.create),
    ("Resident memory", "MiB", Contender.memory),
]
HTTP_JOBS: list[Job] = [
    ("Turn, HTTP model", "ms", Contender.turn),
    ("Memory, HTTP model", "MiB", Contender.memory),
]


def measure() -> Iterator[Figure]:
    rows = []
    for job, unit, values in itertools.chain(_with_instant_models(), _with_an_http_model()):
        yield from (Figure(f"{job}, {name}", value, unit) for name, value in values.items())
        own, *others = values.values()
        lead = own / max(others) if unit == "requests/s" else min(others) / own
        yield Figure(f"{job}, lead", lead, "times the better peer")
        rows.append((job, unit, values))
    (SCRATCH / "peers.svg").write_text(chart.bars(rows))


def _with_instant_models() -> Iterator[Row]:
    with _servers({}) as servers:
        contenders = [Contender(server, CONVERSATIONS) for server in servers]
        for contender in contenders:
            contender.add_history_and_file()
        yield from _rows(JOBS, contenders)


def _with_an_http_model() -> Iterator[Row]:
    """New servers, each of which asks the same model through the OpenAI SDK."""
    with peers.http_model(seconds=0) as variables, _servers(variables) as servers:
        servers[0].call("PATCH", daemon.ASSISTANT, {"model": peers.HTTP_MODEL})
        yield from _rows(HTTP_JOBS, [Contender(server, HTTP_CONVERSATIONS) for server in servers])


@contextmanager
def _servers(variables: dict[str, str]) -> Iterator[list[Server]]:
    """turnlog comes first."""
    with (
        daemon.serving(variables) as ours,
        peers.serving(peers.Agno, variables) as agno,
        peers.serving(peers.Adk, variables) as adk,
    ):
        yield [ours, agno, adk]


def _rows(jobs: list[Job], contenders: list[Contender]) -> Iterator[Row]:
    for job, unit, work in jobs:
        found: dict[str, list[float]] = {contender.server.name: [] for contender in contenders}
        for contender in contenders * (1 if work is Contender.memory else ROUNDS):
            found[contender.server.name].append(work(contender))
            _wait_until_idle(contender.server)
        yield job, unit, {name: statistics.median(values) for name, values in found.items()}


def _wait_until_idle(server: Server) -> None:
    """It may still be answering what wrk left behind, which would slow the next one down."""
    before = -1.0
    while (used := server.cpu_seconds()) - before > IDLE_SECONDS / 10:
        before = used
        time.sleep(IDLE_SECONDS)
