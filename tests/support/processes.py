"""Finding a program's processes from outside, since a confined one knows itself by another id."""

import subprocess
from contextlib import suppress
from pathlib import Path


def working_in(folder):
    """The ids of the live processes whose working folder this is."""
    if not Path("/proc").is_dir():
        return subprocess.run(["lsof", "-t", "-a", "-d", "cwd", folder], capture_output=True, text=True).stdout.split()
    found = []
    for link in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (link / "cwd").readlink() == folder.resolve():
                found.append(link.name)
    return found
