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
REPORTED = ("run.uncertain", "trigger.fired", "note.added", "job.ended", "send.ended", "telegram.received")


async def crash(folder, kills, seed, telegram):
    done, total, retried, events = 0, Counter(), 0, Counter()
    while done < kills:
        home, share = folder / f"home-{done}", min(KILLS_PER_HOME, kills - done)
        async for ledger, seen in survive(home, share, f"{seed}/{done}", telegram):
            counts = {kind: len(seen["events"][kind]) for kind in REPORTED}
            done += 1
            print(f"Kill {done} of {kills}: {len(ledger.entries)} requests checked", flush=True)
        events.update(counts)
        total += ledger.outcomes()
        retried += sum(entry.retried for entry in ledger.entries)
    print(
        f"Survived {kills} kills: {total['acknowledged']} requests acknowledged, {total['refused']} refused, "
        f"{total['unanswered']} left unanswered, {retried} retried."
    )
    print("Events:", ", ".join(f"{events[kind]} {kind}" for kind in REPORTED))


def main():
    parser = argparse.ArgumentParser("python -m tests.crash", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--telegram", action="store_true", help="add a paired chat; each start is slower")
    arguments = parser.parse_args()
    if arguments.kills < 1:
        parser.error("--kills must be 1 or more")
    print(f"Seed {arguments.seed}", flush=True)
    folder = Path(tempfile.mkdtemp(prefix="turnlog-crash-"))
    try:
        asyncio.run(crash(folder, arguments.kills, arguments.seed, arguments.telegram))
    except Exception as error:
        error.add_note(f"Repeat with --seed {arguments.seed}. The homes and the daemons' logs are kept in {folder}.")
        raise
    except KeyboardInterrupt:
        shutil.rmtree(folder)
        sys.exit(130)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
