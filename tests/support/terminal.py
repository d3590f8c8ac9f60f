"""The real program, in a subprocess: through pipes, or on a pseudo-terminal."""

import asyncio
import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import termios
from contextlib import suppress

import pytest

from tests.support.daemon import TURNLOG, eventually


class Cli:
    """Async, because the daemon may be running on this test's loop."""

    def __init__(self, folder):
        self.folder = folder

    async def __call__(self, *words, code=0, input=b"", command=TURNLOG, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder, "timeout": 60, **options}
        done = await asyncio.to_thread(subprocess.run, [*command, *words], input=input, **options)
        done.out, done.err = (done.stdout or b"").decode(), done.stderr.decode()
        assert "Traceback" not in done.err and "Exception" not in done.err, done.err
        assert done.returncode == code, done.err
        return done

    async def json(self, *words, **options):
        return json.loads((await self(*words, "--json", **options)).out)


def _heed_ctrl_c():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a suite that a shell runs in the background ignores it


class Terminal:
    def __init__(self, words, folder, rows=50, columns=200):
        self._size = rows, columns
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        os.set_blocking(self._master, False)
        self.raw, self._read_to = b"", 0
        # pytest's readline exports a size to its workers, and programs would take that for the terminal's.
        unsized = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [*TURNLOG, *words],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=folder,
            env={**unsized, "TERM": "xterm", "HOME": str(folder), "PROMPT_TOOLKIT_NO_CPR": "1"},
            start_new_session=True,
            preexec_fn=_heed_ctrl_c,
        )
        os.close(slave)

    def type(self, keys):
        os.write(self._master, keys.encode())

    async def enter(self, line):
        await self.sees(">")
        self.type(f"{line}\r")

    async def sees(self, text):
        """Wait for text that comes after what was last seen."""
        try:
            await eventually(lambda: text in self._screen()[self._read_to :])
        except TimeoutError:
            pytest.fail(f"{text!r} did not appear after character {self._read_to} of:\n{self._screen()}")
        self._read_to = self._screen().index(text, self._read_to) + len(text)

    def shown(self):
        """The rows that a person would see, with those that have scrolled away."""
        import pyte  # few tests need it, and every test loads this file

        self._screen()
        rows, columns = self._size
        screen = pyte.HistoryScreen(columns, rows, history=10_000)
        pyte.ByteStream(screen).feed(self.raw)
        above = ["".join(row[x].data for x in range(columns)) for row in screen.history.top]
        return "\n".join(row.rstrip() for row in above + screen.display).strip("\n")

    async def exit_code(self):
        await eventually(lambda: self._screen() and self.process.poll() is not None)
        assert "Traceback" not in self._screen(), self._screen()
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def _screen(self):
        with suppress(OSError):
            while chunk := os.read(self._master, 65536):
                self.raw += chunk
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.raw.decode(errors="replace"))
