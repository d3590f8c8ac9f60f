"""Fail each write and each sync of a turn, a publication, an approval and an erasure, in a real daemon."""

import argparse
import asyncio
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from tests.faults.disk import ERRORS, KINDS, MISSING, Fault, can_fail
from tests.faults.operations import OPERATIONS
from tests.faults.trials import KILLED, MENDED, OUTLASTED, trials

ENDINGS = (MENDED, KILLED, OUTLASTED)
SPANS = {"once": False, "lasting": True}


async def try_each(workplace, operation, fault, ending):
    async with trials(workplace, [operation]) as made:
        return Counter([answer async for answer in made.each(operation, fault, ending)])


def in_own_process(folder, operation, fault, ending):
    """Gives how many faults struck, or None if the daemon did wrong."""
    name = f"{operation.name()}-{fault.kind}-{fault.error}-{'lasting' if fault.lasts else 'once'}-{ending}"
    try:
        answers = asyncio.run(try_each(folder / name, operation, fault, ending))
    except Exception:
        print(f"{name} FAILED\n{traceback.format_exc()}", flush=True)
        return None
    print(f"{name}: {answers.total()} faults, {dict(answers)}", flush=True)
    return answers.total()


def main():
    by_name = {one.name(): one for one in OPERATIONS}
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--operations", nargs="+", choices=by_name, default=by_name)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--errors", nargs="+", choices=ERRORS, default=ERRORS)
    parser.add_argument("--spans", nargs="+", choices=SPANS, default=SPANS)
    parser.add_argument("--endings", nargs="+", choices=ENDINGS, default=ENDINGS)
    parser.add_argument("--jobs", type=int, default=4, help="how many daemons to work on at once")
    chosen = parser.parse_args()
    if not can_fail():
        sys.exit(f"This {MISSING}")
    folder = Path(tempfile.mkdtemp(prefix="turnlog-faults-"))
    with ProcessPoolExecutor(chosen.jobs) as pool:
        series = [
            pool.submit(in_own_process, folder, by_name[name], Fault(kind, 1, error, lasts), ending)
            for kind, error, lasts, ending, name in product(
                chosen.kinds, chosen.errors, map(SPANS.get, chosen.spans), chosen.endings, chosen.operations
            )
            # A restart is dear. A failed write leaves no whole commit behind, so there many faults share one.
            if (ending != OUTLASTED or lasts) and (ending == MENDED or kind == "sync")
        ]
        struck = [one.result() for one in series]
    if None in struck:
        sys.exit(f"{struck.count(None)} of {len(struck)} series failed. Their homes and logs are kept in {folder}.")
    print(f"Survived {sum(struck)} faults.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
