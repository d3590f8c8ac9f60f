"""the commands on a home with 1 GiB of results that do not compress"""

import os
from collections.abc import Iterator

from .. import MIB, Figure
from ..commands import command_figures
from ..daemon import serving
from ..server import scratch_folder

SIZES = [25 * MIB] * 40 + [24 * MIB]


def measure() -> Iterator[Figure]:
    with serving() as daemon, scratch_folder() as folder:
        for size in SIZES:
            daemon.save(os.urandom(size))
        archive = f"{folder}/backup.tar.gz"
        yield from command_figures("Back up", daemon.home, "backup", "create", archive)
        yield from command_figures("Restore", folder / "restored", "backup", "restore", archive)
