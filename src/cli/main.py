"""The entry point."""

import atexit
import gc
import io
import sys

from .ctrl_c import leave_on_ctrl_c
from .exits import ExitCode

# httpx's own command line and uvicorn's reloader, which would bring pygments and watchfiles. Both libraries do without.
_NEVER_USED = ("httpx._main", "uvicorn.supervisors.watchfilesreload")
# At Python's own 700, what is being imported is scanned over and over.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    leave_on_ctrl_c()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.modules.update(dict.fromkeys(_NEVER_USED))  # type: ignore[arg-type]  # None makes an import fail
    atexit.register(gc.freeze)  # or Python scans it all once more as it exits
    from .display.failures import reporting_failures  # only now, since these take a while
    from .table import dispatch

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a terminal may lack a character that a title has
    gc.freeze()  # what is imported lives to the end, and scanning it again and again slows every command
    with reporting_failures():
        code = dispatch(sys.argv[1:])
        sys.stdout.flush()
        sys.exit(code or ExitCode.DONE)
