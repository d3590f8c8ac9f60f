"""requests over 16 connections, in a home with 1,000 conversations"""

from collections.abc import Iterator

from .. import Figure, wrk
from ..daemon import ASSISTANT, serving

HISTORY_TURNS = 50


def measure() -> Iterator[Figure]:
    with serving() as daemon:
        yield Figure("List a page of 20", wrk.rate(daemon, f"{ASSISTANT}/conversations"), "requests/s")

        conversation = None
        for _ in range(HISTORY_TURNS):
            conversation = daemon.turn(conversation)
        history = wrk.rate(daemon, f"{ASSISTANT}/conversations/{conversation}")
        yield Figure(f"Read a {HISTORY_TURNS}-turn history", history, "requests/s")

        for number in range(1, wrk.CONNECTIONS + 1):
            daemon.call("POST", "/api/agents", {"name": f"agent-{number}", "teamId": "home"})
        created = wrk.rate(daemon, "/api/agents", "create", threads=wrk.CONNECTIONS)
        yield Figure(f"Create ({wrk.CONNECTIONS} Agents, durable)", created, "requests/s")
