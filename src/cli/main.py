"""The entry point."""

import gc
import io
import sys

from .ctrl_c import leave_on_ctrl_c
from .exits import ExitCode


def main() -> None:
    leave_on_ctrl_c()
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
