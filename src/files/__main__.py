"""Runs one job: `python -m turnlog.files sandboxed|bare JOB OUTPUT INPUT...`, with open descriptors for the files.

The request comes on stdin, and the outcome goes to stdout, both as JSON.
"""

import importlib
import os
import resource
import sys
import threading
import time
from contextlib import suppress
from typing import BinaryIO, NoReturn, get_type_hints

import msgspec

from ..wire.errors import InvalidRequest
from ..wire.file_jobs.outcome import Done, Failed, FileJobError
from ..wire.limits import FILE_JOB_MEMORY_BYTES, FILE_JOB_SCRATCH_BYTES, KIB
from . import landlock

WATCH_SECONDS = 0.05

_answering = threading.Lock()


def main(sandboxed: bool, job: str, output: int, inputs: list[int]) -> None:
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no part of the answer
    _cap(resource.RLIMIT_DATA, FILE_JOB_MEMORY_BYTES)  # not RLIMIT_AS: the chart engine reserves far more than it uses
    _cap(resource.RLIMIT_FSIZE, FILE_JOB_SCRATCH_BYTES)
    _cap(resource.RLIMIT_CORE, 0)
    if not (landlock.restrict(inputs) or sandboxed):
        _finish(answer, Failed("confinement"))
    threading.Thread(target=_watch_memory, args=[answer], daemon=True).start()
    _finish(answer, _outcome(job, [os.fdopen(fd, "rb") for fd in inputs], output))


def _finish(answer: BinaryIO, outcome: Done[object] | Failed) -> NoReturn:
    with _answering:
        answer.write(msgspec.json.encode(outcome))
        answer.flush()
        os._exit(0)  # the libraries' own clean-up only takes time


def _watch_memory(answer: BinaryIO) -> None:
    """RLIMIT_DATA is not enough: macOS ignores it, and DuckDB's allocator can get past it on Linux."""

    def peak_bytes() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else KIB)

    most = max(FILE_JOB_MEMORY_BYTES, peak_bytes())  # the count may start at the daemon's own peak
    while peak_bytes() <= most:
        time.sleep(WATCH_SECONDS)
    _finish(answer, Failed("memory"))


def _outcome(job: str, inputs: list[BinaryIO], output: int) -> Done[object] | Failed:
    try:
        run = importlib.import_module(f"{__package__}.jobs.{job}").run
        request = msgspec.json.decode(sys.stdin.buffer.read(), type=get_type_hints(run)["request"])
        with os.fdopen(output, "w+b") as file:
            return Done(run(request, inputs, file))
    except (FileJobError, InvalidRequest) as error:
        return Failed("input", str(error))
    except MemoryError:
        return Failed("memory")
    except ModuleNotFoundError:
        return Failed("extra")
    except OSError as error:
        return Failed("input", f"A file could not be read or written: {error.strerror or error}.")


def _cap(limit: int, most: int) -> None:
    with suppress(ValueError):  # a lower cap holds already
        resource.setrlimit(limit, (most, most))


if __name__ == "__main__":
    main(sys.argv[1] == "sandboxed", sys.argv[2], int(sys.argv[3]), [int(word) for word in sys.argv[4:]])
