"""agentsview, which indexes coding agents' sessions, with its telemetry and update checks off."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..server import Server, free_port, started
from . import installed

REQUIREMENT = "agentsview==0.46.1"
_QUIET = {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "DO_NOT_TRACK": "1", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1"}


def program() -> Path:
    """Its own binary, so that the start of a Python wrapper is not counted against it."""
    return next(installed("agentsview", REQUIREMENT).parent.glob("lib/*/site-packages/agentsview/bin/agentsview"))


@contextmanager
def environment(home: Path) -> Iterator[dict[str, str]]:
    """It would also fetch price lists, so its proxy is a port of ours on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxies = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield {"PATH": os.environ["PATH"], "HOME": str(home), "AGENTSVIEW_NO_DAEMON": "1", **_QUIET, **proxies}


@contextmanager
def serving(binary: Path, variables: dict[str, str]) -> Iterator[Server]:
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [binary, "serve", "--no-browser", "--no-update-check", "--no-sync", "--port", str(port)]
    with started(command, variables, f"{url}/api/v1/version") as pid:
        yield Server(Path(variables["HOME"]), url, pid)
