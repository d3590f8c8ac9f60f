"""`turnlog serve`."""

import asyncio
import ctypes
import gc
import logging
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import uvloop
from cyclopts import Parameter
from cyclopts.validators import Number

from ...wire.agents import NO_MODEL, Agent, answerer
from ...wire.discovery import default_home
from ...wire.limits import MIB
from ..display.output import say
from ..display.shell import command, quote

OPEN_FILES = 10_240  # the most that macOS grants
# At Python's own 700, hundreds of runs at once are scanned over and over, and the SDKs with them.
OBJECTS_BETWEEN_COLLECTIONS = 50_000
# At Python's own 5 ms, a thread that is back from SQLite or the disk waits that long behind one that reads a file.
SECONDS_BETWEEN_THREAD_SWITCHES = 0.0005
LARGE_BLOCK_BYTES = 2 * MIB
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def serve(
    *,
    host: Annotated[str, Parameter(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Parameter(help="0 takes a free one.", validator=Number(gte=0, lte=65535))] = 4321,
    model: Annotated[str | None, Parameter(help="Set the model of Agent assistant, as PROVIDER:NAME.")] = None,
) -> None:
    """Run the daemon on the home in TURNLOG_HOME, or else in your data folder."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(SECONDS_BETWEEN_THREAD_SWITCHES)
    _allow_more_open_files()
    _give_back_large_blocks()
    uvloop.run(_serve(host, port, model))
    sys.stdout.flush()
    os._exit(0)  # the home is closed, and Python would still wait for an SDK that is being imported


def _allow_more_open_files() -> None:
    """Each run holds its transcript and two sockets, and a shell's limit is often 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < OPEN_FILES else OPEN_FILES, hard))


def _give_back_large_blocks() -> None:
    """Once glibc has freed a large block, it keeps such blocks, for each thread apart. Fixed thresholds stop that."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES)
        mallopt(_M_ARENA_MAX, 1)  # so that one thread can use the small blocks that another has freed


async def _serve(host: str, port: int, model: str | None) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # Only now, so that a signal during these slow imports is a clean stop too.
    from ...app import serving
    from ...services.agents import agents
    from ...wire.base import Page

    home = default_home()
    async with serving(home, host, port, model) as daemon:
        listed = daemon.service.store.read(agents.page, None, Page(limit=100)).agents
        # Only on a terminal: output that goes to a file or a journal must hold no way in.
        link = daemon.service.sign_in.link(daemon.url).url if sys.stdout.isatty() else None
        _greet(daemon.url, home, listed[-1] if listed else None, link)
        gc.freeze()  # a full collection would stop every request while it scans the imports
        await stop.wait()


def _greet(url: str, home: Path, agent: Agent | None, link: str | None) -> None:
    lacks_model = agent and answerer(agent.model, agent.command) == NO_MODEL
    if agent is None:
        steps = [command("agent", "create", "assistant")]
    elif lacks_model:
        steps = [command("chat", agent.name, text) for text in ("/write hello.txt Hello", "/deliver hello.txt")]
        steps.append(command("result", "list"))
    else:
        steps = [command("chat", agent.name)]
    if os.environ.get("TURNLOG_HOME"):
        steps.insert(0, f"export TURNLOG_HOME={quote(str(home))}")
    say(f"turnlog is serving {url}", "bold")
    say(f"Home: {home}")
    say("\nNext, in another terminal:")
    say("\n".join(f"  {step}" for step in steps), "cyan")
    if agent and lacks_model:
        say(f"\n{agent.name} has no model yet. Start the daemon with your provider's key, then:")
        say("  " + command("agent", "edit", agent.name, "--model", "PROVIDER:NAME"), "cyan")
    say("\nCtrl-C stops the daemon.", "dim")
    if link:
        say(f"\nOr chat in your browser. Sign in, once and within five minutes:\n  {link}")
