"""Running a program to its end, with bounded output and no process left behind."""

import asyncio
import codecs
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from ...wire.limits import MESSAGE_BYTES, size_text
from ..failure import RunFailed
from .keys import Keys
from .sandboxes import remedy

STDERR_BYTES = 8192
SHOWN_CHARACTERS = 2000
DRAIN_SECONDS = 1
SIGNAL_STATUS = 128  # bubblewrap, like a shell, reports a signal as this plus its number


class _OutputCollector(asyncio.SubprocessProtocol):
    """asyncio's own `wait` also waits for the pipes, which a program's leftover child can keep open."""

    def __init__(self, keys: Keys, on_text: Callable[[str], None]) -> None:
        self.ended, self.drained = asyncio.Event(), asyncio.Event()
        self.stdout_bytes, self.stderr = 0, b""
        self._on_text, self._decode = on_text, codecs.getincrementaldecoder("utf-8")("replace").decode
        self._keys, self._unsaid = keys, ""

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-STDERR_BYTES:]
            return
        self.stdout_bytes += len(data)
        if self.stdout_bytes > MESSAGE_BYTES:
            self.ended.set()
        elif not self.drained.is_set():
            self._unsaid += self._decode(data)
            self.say(self._keys.undecided(self._unsaid))

    def say(self, characters: int | None = None) -> None:
        text = self._unsaid[:characters]
        self._unsaid = self._unsaid[len(text) :]
        if text:
            self._on_text(self._keys.hide_in_output(text))

    def process_exited(self) -> None:
        self.ended.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run(
    name: str,
    argv: Sequence[str],
    stdin: str,
    folder: Path,
    environment: dict[str, str],
    keys: Keys,
    on_text: Callable[[str], None],
) -> None:
    """Run a launcher's command, give `on_text` the stdout as it comes, and raise unless it ends well."""
    transport, watcher = await asyncio.get_running_loop().subprocess_exec(
        lambda: _OutputCollector(keys, on_text), *argv, cwd=folder, env=environment, start_new_session=True
    )
    try:
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        with suppress(RuntimeError):  # it has ended already
            pipe.write(stdin.encode())
        pipe.close()
        await watcher.ended.wait()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(transport.get_pid(), signal.SIGKILL)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    await watcher.drained.wait()
        finally:
            watcher.drained.set()
            transport.close()
    if watcher.stdout_bytes > MESSAGE_BYTES:
        raise RunFailed(f"{name} printed more than {size_text(MESSAGE_BYTES)}. Have it deliver long output as a file.")
    watcher.say()
    if code := transport.get_returncode():
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        if code - SIGNAL_STATUS in signal.valid_signals():
            how += f", which stands for signal {code - SIGNAL_STATUS}"
        stderr = watcher.stderr.decode(errors="replace")
        # Cut after redacting, so that the cut cannot leave half a key.
        whole_lines = stderr.split("\n", 1)[-1] if len(watcher.stderr) == STDERR_BYTES else stderr
        said = keys.hide_in_error(whole_lines.strip() or stderr).strip()[-SHOWN_CHARACTERS:]
        raise RunFailed(f"{name} {how}." + (f" The end of its stderr:\n{said}" if said else "") + remedy(stderr))
