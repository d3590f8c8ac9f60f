"""Daemons forked from a process that has done their imports, which are the dearest part of a short life."""

import gc
import importlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support.daemon import DaemonProcess

SERVING = ("turnlog.cli.table", "turnlog.cli.commands.serve", "turnlog.app")
MODELS = (
    "turnlog.runtime.models.providers.provider",
    "pydantic_ai.models.openai",
    "openai.resources.chat",
    "genai_prices.data",
    "turnlog.runtime.tools.mcp.offering",
    "mcp",
)


class ForkedDaemon(DaemonProcess):
    """The environment is the one at the time of `with`, and then `environment`."""

    def __init__(self, home, modules=(), environment=None):
        super().__init__(home)
        self._modules, self._environment = (*SERVING, *modules), environment or {}

    def __enter__(self):
        self._parent = subprocess.Popen(
            [sys.executable, "-m", __name__, *self._modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            cwd=Path(__file__).parents[2],
            env=os.environ | self._environment,
        )
        self._pid = None
        return self

    def __exit__(self, *_):
        self.kill()
        self._parent.communicate()

    def start(self):
        self._parent.stdin.write(json.dumps([str(self.home), str(self.log)]).encode() + b"\n")
        self._pid, deadline = int(self._parent.stdout.readline()), time.monotonic() + 60
        while (address := self._address()).get("pid") != self._pid:
            assert not self._ends_within(0.02) and time.monotonic() < deadline, self.log.read_text()
        self.url = address["url"]
        return self

    def stop(self):
        return self._end(signal.SIGTERM)

    def kill(self):
        if self._pid:
            self._end(signal.SIGKILL)

    def _end(self, how):
        if not self._ends_within(0):
            os.kill(self._pid, how)
        self._pid = None
        return int(self._parent.stdout.readline())

    def _ends_within(self, seconds):
        return select.select([self._parent.stdout], [], [], seconds)[0]


def _fork_for_each_line():
    """Answer with the child's process id, and later with its exit code."""
    for module in sys.argv[1:]:
        importlib.import_module(module)
    gc.freeze()  # or each child copies every page as it collects
    for line in sys.stdin:
        if not (child := os.fork()):
            _serve(*json.loads(line))
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _serve(home, log):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
    os.dup2(1, 2)
    os.environ["TURNLOG_HOME"], sys.argv = home, ["turnlog", "serve", "--port", "0"]
    importlib.import_module("turnlog.cli.main").main()


if __name__ == "__main__":
    _fork_for_each_line()
