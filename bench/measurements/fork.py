"""one Agent's turns, while a conversation of 32 MiB is forked by another; the slowest is to take under 30% as long"""

import json
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx

from .. import MESSAGE, MIB, Figure
from ..daemon import Daemon, serving

CONVERSATION_BYTES = 32 * MIB
ROUNDS = 5
FORKER = "/api/agents/forker"


def measure() -> Iterator[Figure]:
    with serving() as daemon:
        daemon.call("POST", "/api/agents", {"name": "forker", "teamId": "home"})
        upload = daemon.http.build_request("POST", f"{FORKER}/conversations/import", content=b"".join(_session()))
        original = daemon.send(upload).json()["conversation"]["id"]
        rounds = [_fork_beside_turns(daemon, original) for _ in range(ROUNDS)]
    yield Figure("Fork", statistics.median(fork for fork, _ in rounds) * 1000, "ms")
    yield Figure("Slowest turn beside it", statistics.median(turn for _, turn in rounds) * 1000, "ms")
    yield Figure("Share of the fork's time", statistics.median(turn / fork for fork, turn in rounds) * 100, "%")


def _fork_beside_turns(daemon: Daemon, original: str) -> tuple[float, float]:
    """The seconds of the fork, and of the slowest turn."""
    selection = daemon.call("GET", f"{FORKER}/conversations")["selection"]
    body = {"requestId": str(uuid4()), "expectedSelection": selection}
    fork = daemon.http.build_request("POST", f"{FORKER}/conversations/{original}/fork", json=body)
    conversation_id, turns = daemon.turn(), []
    with ThreadPoolExecutor(1) as forker:
        forking = forker.submit(_seconds, daemon, fork)
        while not forking.done():
            turns.append(_seconds(daemon, daemon.turning(conversation_id)))
    return forking.result(), max(turns)


def _seconds(daemon: Daemon, request: httpx.Request) -> float:
    start = time.perf_counter()
    daemon.send(request)
    return time.perf_counter() - start


def _session() -> Iterator[bytes]:
    """The lines of a Pi session of short messages, which cost a fork the most."""
    yield b'{"type":"session","version":3,"id":"long"}\n'
    size, number = 0, 0
    while size < CONVERSATION_BYTES:
        message = {"role": ("user", "assistant")[number % 2], "content": [{"type": "text", "text": MESSAGE}]}
        entry = {"type": "message", "id": f"{number}", "parentId": f"{number - 1}" if number else None}
        line = json.dumps(entry | {"message": message}, separators=(",", ":")).encode() + b"\n"
        size, number = size + len(line), number + 1
        yield line
