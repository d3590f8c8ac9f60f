"""a result's story and proof in logs of 10,000 and 1,000,000 events, and the stories of a file delivered many times"""

import asyncio
import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import turnlog
from turnlog.cli.table import dispatch
from turnlog.services.audit.story import proofs, stories
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.storage.home import Home

from .. import BenchError, Figure, milliseconds
from ..server import scratch_folder
from .log import fill

SMALL, LARGE = 10_000, 1_000_000
FEW, MANY = 500, 2000
REPEATS = 101
DATA = b"month,total\nMarch,12\n"


def measure() -> Iterator[Figure]:
    with ExitStack() as folders:
        homes = [_home_of(folders.enter_context(scratch_folder()), events) for events in (SMALL, LARGE)]
        for name, work in (("Explain", stories.of_id), ("Explain by bytes", _by_bytes), ("Proof", proofs.statement)):
            rounds = [[milliseconds(partial(work, *home)) for home in homes] for _ in range(REPEATS)]
            small, large = map(median, zip(*rounds, strict=True))
            yield Figure(f"{name}, {SMALL:,} events", small, "ms")
            yield Figure(f"{name}, {LARGE:,} events", large, "ms")
            yield Figure(f"{name}, ratio", large / small, "times")
    few, many = _explain_copies(FEW), _explain_copies(MANY)
    yield Figure(f"explain --file, {FEW:,} deliveries", few, "ms")
    yield Figure(f"explain --file, {MANY:,} deliveries", many, "ms")
    yield Figure("Ratio, for each delivery", many / MANY / (few / FEW), "times")


def _home_of(folder: Path, events: int) -> tuple[Home, str]:
    """The result comes first, so that all the rest of the log lies after it."""
    home = Home(folder)
    agent_id, result_id = asyncio.run(_deliver(home, 1))
    fill(home, agent_id, events)
    rebuild(home)
    return home, result_id


async def _deliver(home: Home, times: int) -> tuple[str, str]:
    """In one conversation. Returns the Agent's id and the last result's."""
    async with turnlog.open(home.root) as client:
        (home.root / "teams/home/totals.csv").write_bytes(DATA)
        agent, conversation_id = client.agent("assistant"), None
        await agent.update(instructions="Report the totals.")
        for _ in range(times):
            exit = await agent.run("/deliver totals.csv", conversation_id=conversation_id)
            conversation_id = exit.conversation_id
        return (await agent.get()).id, exit.result_ids[0]


def _by_bytes(home: Home, result_id: str) -> None:
    if [story.result.id for story in stories.of_hash(home, hashlib.sha256(DATA).hexdigest()).stories] != [result_id]:
        raise BenchError("The file's bytes did not lead to its result.")


def _explain_copies(times: int) -> float:
    """The whole command, with what it prints."""
    with scratch_folder() as folder, patch.dict(os.environ, TURNLOG_HOME=str(folder)):
        asyncio.run(_deliver(Home(folder), times))
        with redirect_stdout(io.StringIO()) as printed:
            took = milliseconds(lambda: dispatch(["audit", "explain", "--file", f"{folder}/teams/home/totals.csv"]))
    if f"Result {times} of {times} " not in printed.getvalue():
        raise BenchError("Not every delivery was explained.")
    return took
