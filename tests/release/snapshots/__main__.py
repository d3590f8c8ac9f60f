"""Renew the snapshots, so that what was added is a promise too: python -m tests.release.snapshots"""

import argparse
import asyncio
import json
import sys
import tempfile

import turnlog

from . import FOLDER, breaks, current


def as_lines(value, depth):
    """JSON with a line for each route, schema or place, which keeps the files short and their diffs readable."""
    if not depth or not isinstance(value, dict):
        return json.dumps(value)
    return "{\n" + ",\n".join(f"{json.dumps(key)}: {as_lines(value[key], depth - 1)}" for key in sorted(value)) + "\n}"


async def renew(force):
    with tempfile.TemporaryDirectory() as home:
        async with turnlog.open(home) as daemon:
            snapshots = await current(daemon)
    if not force and (found := [one for name, snapshot in snapshots.items() for one in breaks(name, snapshot)]):
        sys.exit("\n".join([*found, "These changes break a promise. If that is meant, add --force."]))
    for name, snapshot in snapshots.items():
        (FOLDER / f"{name}.json").write_text(as_lines(snapshot, 3 if name == "openapi" else 1) + "\n")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--force", action="store_true", help="accept incompatible changes")
asyncio.run(renew(parser.parse_args().force))
