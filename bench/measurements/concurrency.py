"""200 conversations of one Agent at once, with a model that takes 2 s over HTTP, in turnlog and in Agno"""

import asyncio
import statistics
import time
from collections.abc import Iterator
from uuid import uuid4

import httpx

from .. import BenchError, Figure, daemon, peers
from ..server import Server

TURNS = 200
MODEL_SECONDS = 2
ROUNDS = 3


def measure() -> Iterator[Figure]:
    with peers.http_model(MODEL_SECONDS) as environment:
        with daemon.serving(environment) as ours:
            ours.call("PATCH", daemon.ASSISTANT, {"model": peers.HTTP_MODEL, "limits": {"concurrency": TURNS}})
            yield from _figures(ours, [[ours.turning(None) for _ in range(TURNS)] for _ in range(ROUNDS)])
        with peers.serving(peers.Agno, environment) as agno:
            yield from _figures(agno, [[agno.turning(str(uuid4())) for _ in range(TURNS)] for _ in range(ROUNDS)])


def _figures(server: Server, rounds: list[list[httpx.Request]]) -> Iterator[Figure]:
    server.turn()  # loads the provider's SDK
    cpu_before = server.cpu_seconds()
    waits = [asyncio.run(_at_once(requests)) for requests in rounds]
    yield Figure(f"All turns ended, {server.name}", statistics.median(map(max, waits)), "s")
    yield Figure(f"Median wait, {server.name}", statistics.median(map(statistics.median, waits)), "s")
    yield Figure(f"CPU for all turns, {server.name}", (server.cpu_seconds() - cpu_before) / len(rounds), "s")
    yield Figure(f"Peak memory, {server.name}", server.memory_mib("VmHWM"), "MiB")


async def _at_once(requests: list[httpx.Request]) -> list[float]:
    """The seconds from the common start to each answer."""

    async def wait_for(request: httpx.Request) -> float:
        # A client each, as users have: one pool of 200 connections would cost more than the server does.
        async with httpx.AsyncClient(trust_env=False, verify=False) as client:
            reply = await client.send(request)
        if peers.REPLY not in reply.text:
            raise BenchError(f"{request.url} answered {reply.status_code}: {reply.text}")
        return time.perf_counter() - began

    began = time.perf_counter()
    return await asyncio.gather(*map(wait_for, requests))
