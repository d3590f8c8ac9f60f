"""Kill a real daemon with SIGKILL at random moments of a mixed workload, and check its home after each restart.

Each home's last kill deletes it too, and it is restored from its replica.
"""

import argparse
import asyncio
import math
import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from tests.crash.kills import survive
from tests.support.s3 import s3_server

KILLS_PER_HOME = 10
# Loading a provider's library is the dearest part of a life, so only some homes have a model and its exports.
HOMES_PER_MODEL = 4
REPORTED = (
    *("run.uncertain", "trigger.fired", "note.added", "job.ended", "send.ended", "telegram.received"),
    *("conversation.purged", "conversation.rewritten", "conversations.cleared", "tool.started"),
    *("conversation.imported", "result.accessed", "key.changed", "home.restored", "usage.recorded"),
    *("conversation.marked", "conversation.switched"),
)


async def kill_in_home(folder, number, kills, seed, telegram, bucket):
    home, done = folder / f"home-{number}", 0
    model = number % HOMES_PER_MODEL == 0
    async for ledger, seen in survive(home, kills, f"{seed}/{number}", telegram, model, bucket):
        counts, done = Counter({kind: len(seen["events"][kind]) for kind in REPORTED}), done + 1
        print(f"Home {number}, kill {done} of {kills}: {len(ledger.entries)} requests checked", flush=True)
    unanswered = [entry for entry in ledger.entries if entry.outcome == "unanswered"]
    counts["purges"] = sum(entry.method == "DELETE" and "/conversations/" in entry.path for entry in unanswered)
    counts["purges"] += sum(entry.path.endswith("/erase") for entry in unanswered)
    counts["clears"] = sum(entry.path.endswith("/clear") for entry in unanswered)
    counts["retried"] = sum(entry.retried for entry in ledger.entries)
    return counts + ledger.outcomes()


def in_own_process(failed, *arguments):
    """Each home needs its own environment. After a failure, no more homes are begun."""
    if failed.exists():
        return Counter()
    try:
        return asyncio.run(kill_in_home(*arguments))
    except BaseException as error:
        failed.touch()
        if isinstance(error, Exception):  # some of httpx's cannot be sent to the parent
            raise AssertionError(f"A home failed: {type(error).__name__}") from error
        raise


def crash(folder, kills, seed, telegram, jobs, s3):
    # Where bytecode is not kept, every start would compile the daemon anew.
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    size = min(KILLS_PER_HOME, math.ceil(kills / jobs))
    with s3_server() if s3 else nullcontext() as server, ProcessPoolExecutor(jobs) as pool:
        begin = partial(pool.submit, in_own_process, folder / "failed", folder)
        homes = [
            begin(number, min(size, kills - done), seed, telegram, server and server.new_bucket())
            for number, done in enumerate(range(0, kills, size))
        ]
        total = sum((home.result() for home in homes), Counter())
    print(
        f"Survived {kills} kills: {total['acknowledged']} requests acknowledged, {total['refused']} refused, "
        f"{total['unanswered']} left unanswered, {total['retried']} retried."
    )
    print(f"Cut off by a kill: {total['purges']} purges, {total['clears']} clears.")
    print("Events:", ", ".join(f"{total[kind]} {kind}" for kind in REPORTED))


def main():
    parser = argparse.ArgumentParser("python -m tests.crash", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--jobs", type=int, default=2, help="how many homes to work on at once")
    parser.add_argument("--telegram", action="store_true", help="add a paired chat; each start is slower")
    parser.add_argument("--s3", action="store_true", help="keep the replicas in SeaweedFS, and not in folders")
    arguments = parser.parse_args()
    if min(arguments.kills, arguments.jobs) < 1:
        parser.error("--kills and --jobs must be 1 or more")
    print(f"Seed {arguments.seed}", flush=True)
    folder = Path(tempfile.mkdtemp(prefix="turnlog-crash-"))
    try:
        crash(folder, arguments.kills, arguments.seed, arguments.telegram, arguments.jobs, arguments.s3)
    except Exception as error:
        error.add_note(f"Repeat with --seed {arguments.seed}. The homes and the daemons' logs are kept in {folder}.")
        raise
    except KeyboardInterrupt:
        shutil.rmtree(folder)
        sys.exit(130)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
