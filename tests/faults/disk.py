"""A folder in which a daemon's writes and syncs fail on demand, SQLite's included."""

import ctypes
import errno
import mmap
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

KINDS = ("write", "sync")
ERRORS = ("ENOSPC", "EIO")
MISSING = "needs Linux and a C compiler: apt-get install gcc libc6-dev"


class Fault(NamedTuple):
    """The call of this `kind` and `number` fails. If the fault `lasts`, so does every write and sync after it."""

    kind: str
    number: int
    error: str
    lasts: bool


class Plan(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("error", "kind", "calls_left", "lasts", "failures")),
        ("first", ctypes.c_char * 4096),
    )


def can_fail():
    return sys.platform == "linux" and shutil.which("cc")


class FailingDisk:
    """A process with `environment` meets the faults below `folder`."""

    def __init__(self, workplace):
        self.folder, library, plan = (workplace.resolve() / name for name in ("disk", "failing.so", "plan"))
        self.folder.mkdir(parents=True)
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("failing.c"), "-ldl"], check=True
        )
        plan.write_bytes(bytes(Plan()))
        with plan.open("r+b") as file:
            self._plan = Plan.from_buffer(mmap.mmap(file.fileno(), 0))
        self.environment = {"LD_PRELOAD": str(library), "FAILING_PLAN": str(plan), "FAILING_FOLDER": str(self.folder)}

    def arm(self, fault):
        plan = self._plan
        plan.kind, plan.calls_left, plan.lasts = KINDS.index(fault.kind), fault.number, fault.lasts
        plan.failures, plan.first = 0, b""
        plan.error = getattr(errno, fault.error)

    def mend(self):
        self._plan.error = 0

    @property
    def failed(self):
        """The first call that failed, if one has."""
        return self._plan.first.decode()
