"""five minutes of 50 Agents that run without a pause, while 200 clients follow the events and 10 more never read"""

import asyncio
import itertools
import os
import statistics
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack

import httpx

from .. import MESSAGE, MIB, BenchError, Figure
from ..daemon import Daemon, serving

MINUTES = 5
AGENTS = 50
STREAMS = 200
STALLED_STREAMS = 10
TURNS = [MESSAGE, "/write {0}.txt Some words", "/read {0}.txt", "/deliver {0}.txt"] * 5  # of one conversation
# What each gauge may gain from the second minute to the last. In the first, caches fill.
MOST_GROWTH = {("Resident memory", "MiB"): 10, ("Open files", ""): AGENTS, ("Write-ahead logs", "MiB"): 4}

Sample = tuple[float, int, float]


def measure() -> Iterator[Figure]:
    with serving() as daemon:
        runs, events, minutes = asyncio.run(_soak(daemon))
    yield Figure("Runs, all completed", runs, "")
    yield Figure("Events, each on every stream", events, "")
    grown = []
    for gauge, ((name, unit), most) in enumerate(MOST_GROWTH.items()):
        medians = [statistics.median(sample[gauge] for sample in minute) for minute in minutes]
        for number, median in enumerate(medians, 1):
            yield Figure(f"{name}, minute {number}", median, unit)
        if medians[-1] - medians[1] > most:
            grown.append(name)
    if grown:
        raise BenchError(f"These grew: {', '.join(grown)}.")


async def _soak(daemon: Daemon) -> tuple[int, int, list[list[Sample]]]:
    http = httpx.AsyncClient(
        base_url=daemon.url,
        headers=daemon.http.headers,
        timeout=120,
        limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
        trust_env=False,
    )
    positions, ending = [0] * STREAMS, asyncio.Event()
    async with http, AsyncExitStack() as stalled, asyncio.TaskGroup() as tasks:
        for _ in range(STALLED_STREAMS):
            await stalled.enter_async_context(http.stream("GET", "/api/events/stream"))
        streams = [tasks.create_task(_follow(http, positions, number)) for number in range(STREAMS)]
        agents = [tasks.create_task(_work(http, f"agent-{number}", ending)) for number in range(AGENTS)]
        minutes = [await _minute(daemon) for _ in range(MINUTES)]
        ending.set()
        runs = sum(await asyncio.gather(*agents))
        async with asyncio.timeout(120):
            while (await _call(http, "GET", f"/api/events?after={min(positions)}&limit=1"))["events"]:
                await asyncio.sleep(0.5)
        for stream in streams:
            stream.cancel()
    return runs, min(positions), minutes


async def _follow(http: httpx.AsyncClient, positions: list[int], number: int) -> None:
    async with http.stream("GET", "/api/events/stream?after=0") as reply:
        async for line in reply.aiter_lines():
            if line.startswith("id: "):
                positions[number] += 1
                if line != f"id: {positions[number]}":
                    raise BenchError(f"A stream sent {line} in the place of event {positions[number]}.")
    raise BenchError(f"A stream ended, with status {reply.status_code}.")


async def _work(http: httpx.AsyncClient, name: str, ending: asyncio.Event) -> int:
    """Gives the number of runs."""
    await _call(http, "POST", "/api/agents", {"name": name, "teamId": "home"})
    runs, conversation_id = 0, None
    for message in itertools.takewhile(lambda _: not ending.is_set(), itertools.cycle(TURNS)):
        body = {"message": message.format(name), "conversationId": conversation_id if runs % len(TURNS) else None}
        exit = await _call(http, "POST", f"/api/agents/{name}/runs", body)
        if exit["kind"] != "completed" or bool(exit["resultIds"]) != message.startswith("/deliver"):
            raise BenchError(f"A run went wrong: {exit}")
        runs, conversation_id = runs + 1, exit["conversationId"]
    return runs


async def _call(http: httpx.AsyncClient, method: str, path: str, body: object = None) -> dict:
    return (await http.request(method, path, json=body)).raise_for_status().json()


async def _minute(daemon: Daemon) -> list[Sample]:
    samples, end = [], time.monotonic() + 60
    while time.monotonic() < end:
        logs = sum(path.stat().st_size for path in daemon.home.glob("*-wal"))
        samples.append((daemon.memory_mib(), len(os.listdir(f"/proc/{daemon.pid}/fd")), logs / MIB))
        await asyncio.sleep(1)
    return samples
