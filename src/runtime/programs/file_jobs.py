"""Running a job of `files/jobs/` in a child process, so that a bad file cannot end or swell the daemon."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, TypeVar
from weakref import WeakKeyDictionary

import msgspec

from ...storage.home import Home
from ...wire.file_jobs.outcome import Done, Failed, FileJobError
from ...wire.limits import (
    FILE_JOB_MEMORY_BYTES,
    FILE_JOB_OUTPUT_BYTES,
    FILE_JOB_REPLY_BYTES,
    FILE_JOB_SECONDS,
    FILE_JOBS_AT_ONCE,
    KIB,
    size_text,
)
from ..extras import missing_extra_message
from . import sandboxes
from .environment import child_environment
from .launcher import Launcher

R = TypeVar("R")

_MEMORY = f"more than its {size_text(FILE_JOB_MEMORY_BYTES)} of memory"
_LOGGED_BYTES = 4 * KIB

logger = logging.getLogger(__name__)
_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def run_job(
    home: Home,
    job: str,
    request: msgspec.Struct,
    reply: type[R],
    inputs: Sequence[IO[bytes]] = (),
    keep: Callable[[IO[bytes]], None] | None = None,
) -> R:
    """Give the job its request and open files. If it succeeds, `keep` gets the file that it made, in a thread.

    Raises FileJobError. Running out of time and being cancelled both kill the child.
    """
    async with _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(FILE_JOBS_AT_ONCE)):
        with TemporaryDirectory(dir=home.staging) as scratch, TemporaryFile(dir=scratch) as output:
            answer = await _run_child(home, Path(scratch), job, msgspec.json.encode(request), [output, *inputs])
            outcome = msgspec.json.decode(answer, type=Done[reply] | Failed)  # type: ignore[valid-type]
            if isinstance(outcome, Failed):
                raise FileJobError(_explained(outcome))
            if os.fstat(output.fileno()).st_size > FILE_JOB_OUTPUT_BYTES:
                raise FileJobError(f"The file would be over {size_text(FILE_JOB_OUTPUT_BYTES)}. Ask for less.")
            if keep:
                output.seek(0)
                await asyncio.to_thread(keep, output)
            done: Done[R] = outcome
            return done.reply


async def _run_child(home: Home, scratch: Path, job: str, request: bytes, files: list[IO[bytes]]) -> bytes:
    descriptors = [file.fileno() for file in files]
    environment = child_environment(["PYTHONPATH", "LD_LIBRARY_PATH"]) | {"TMPDIR": str(scratch)}
    sandboxed = await asyncio.to_thread(sandboxes.works)  # without one, the child confines itself or refuses
    argv = [
        sys.executable,
        "-P",
        "-m",
        "turnlog.files",
        "sandboxed" if sandboxed else "bare",
        job,
        *map(str, descriptors),
    ]
    with TemporaryFile(dir=scratch) as stdout, TemporaryFile(dir=scratch) as stderr:
        child = await asyncio.create_subprocess_exec(
            *Launcher(home, sandboxed).sealed_command(argv, scratch),
            stdin=asyncio.subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            pass_fds=descriptors,
            cwd=scratch,
            env=environment,
            start_new_session=True,
        )
        try:
            await asyncio.wait_for(child.communicate(request), FILE_JOB_SECONDS)
        except TimeoutError:
            raise FileJobError(f"The work was stopped after {FILE_JOB_SECONDS:g} seconds. Ask for less.") from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            await child.wait()
        if child.returncode:
            stderr.seek(max(0, os.fstat(stderr.fileno()).st_size - _LOGGED_BYTES))
            logger.warning("The file job %s ended with status %s: %r", job, child.returncode, stderr.read())
            raise FileJobError(f"The work failed. A file may be damaged, or need {_MEMORY}.")
        stdout.seek(0)
        if len(answer := stdout.read(FILE_JOB_REPLY_BYTES + 1)) > FILE_JOB_REPLY_BYTES:
            raise FileJobError(f"The answer is over {size_text(FILE_JOB_REPLY_BYTES)}. Ask for less.")
        return answer


def _explained(failed: Failed) -> str:
    return {
        "input": failed.message,
        "memory": f"The work needs {_MEMORY}. Use a smaller file, or ask for less.",
        "extra": missing_extra_message("files"),
        "confinement": "Files are opened in a confined process, and this system offers no confinement. "
        "Run `sudo apt install bubblewrap`, allow it to make user namespaces, and restart the daemon.",
    }[failed.cause]
