"""The entry point."""

import gc
import io
import sys

from .display.failures import reporting_failures
from .exits import ExitCode


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a terminal may lack a character that a title has
    # httpx would load its own command line, with click and pygments. It does without if that import fails.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    gc.freeze()  # what is imported lives to the end, and scanning it again and again slows every command
    with reporting_failures():
        from .table import dispatch  # in here, so that Ctrl-C during the import is quiet too

        gc.freeze()
        code = dispatch(sys.argv[1:])
        sys.stdout.flush()
        sys.exit(code or ExitCode.DONE)
