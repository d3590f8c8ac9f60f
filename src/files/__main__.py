"""Runs one job: `python -m turnlog.files JOB OUTPUT INPUT...`, with open descriptors for the files.

The request comes on stdin, and the outcome goes to stdout, both as JSON.
"""

import importlib
import os
import resource
import sys
from contextlib import suppress
from typing import BinaryIO, get_type_hints

import msgspec

from ..wire.errors import InvalidRequest
from ..wire.file_jobs import Done, Failed, FileJobError
from ..wire.limits import FILE_JOB_MEMORY_BYTES, FILE_JOB_SCRATCH_BYTES


def main(job: str, output: int, inputs: list[int]) -> None:
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no part of the answer
    _cap(resource.RLIMIT_DATA, FILE_JOB_MEMORY_BYTES)  # not RLIMIT_AS: the chart engine reserves far more than it uses
    _cap(resource.RLIMIT_FSIZE, FILE_JOB_SCRATCH_BYTES)
    _cap(resource.RLIMIT_CORE, 0)
    with answer:
        answer.write(msgspec.json.encode(_outcome(job, [os.fdopen(fd, "rb") for fd in inputs], output)))
    os._exit(0)  # the libraries' own clean-up only takes time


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
    main(sys.argv[1], int(sys.argv[2]), [int(word) for word in sys.argv[3:]])
