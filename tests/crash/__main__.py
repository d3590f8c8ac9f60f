"""Kill a real daemon with SIGKILL at random moments of a mixed workload, and check its home after each restart."""

import argparse
import asyncio
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.crash.kills import survive

KILLS_PER_HOME = 25


async def crash(folder, kills, seed):
    done, total, retried = 0, Counter(), 0
    while done < kills:
        async for ledger in survive(folder / f"home-{done}", min(KILLS_PER_HOME, kills - done), f"{seed}/{done}"):
            done += 1
            print(f"Kill {done} of {kills}: {len(ledger.entries)} requests checked", flush=True)
        total += ledger.outcomes()
        retried += sum(entry.retried for entry in ledger.entries)
    print(
        f"Survived {kills} kills: {total['acknowledged']} requests acknowledged, {total['refused']} refused, "
        f"{total['unanswered']} left unanswered, {retried} retried."
    )


def main():
    parser = argparse.ArgumentParser("python -m tests.crash", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    arguments = parser.parse_args()
    if arguments.kills < 1:
        parser.error("--kills must be 1 or more")
    print(f"Seed {arguments.seed}", flush=True)
    folder = Path(tempfile.mkdtemp(prefix="turnlog-crash-"))
    try:
        asyncio.run(crash(folder, arguments.kills, arguments.seed))
    except Exception as error:
        error.add_note(f"Repeat with --seed {arguments.seed}. The homes and the daemons' logs are kept in {folder}.")
        raise
    except KeyboardInterrupt:
        shutil.rmtree(folder)
        sys.exit(130)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
