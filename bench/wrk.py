"""Request rates, as wrk measures them."""

import json
import shutil
import subprocess
from pathlib import Path

from . import BenchError
from .daemon import Daemon

CONNECTIONS = 16
SECONDS = 5
SCRIPTS = Path(__file__).parent / "lua"


def rate(daemon: Daemon, path: str, script: str = "checked", threads: int = 1) -> float:
    """Requests a second. Any reply that is not 2xx, and any socket error, fails the measurement."""
    if not shutil.which("wrk"):
        raise BenchError("wrk is not installed. Install it with `apt install wrk` or `brew install wrk`.")
    load = [f"-t{threads}", f"-c{CONNECTIONS}", f"-d{SECONDS}s", f"--timeout={SECONDS}s"]
    command = ["wrk", *load, "-s", f"{script}.lua", daemon.url + path]
    environment = {"BENCH_TOKEN": daemon.token}
    wrk = subprocess.run(
        command, executable=shutil.which("wrk"), cwd=SCRIPTS, env=environment, capture_output=True, text=True
    )
    if wrk.returncode or wrk.stderr:
        raise BenchError(f"wrk failed: {wrk.stderr}")
    summary = json.loads(wrk.stdout.splitlines()[-1])
    if summary["refused"] or summary["broken"] or not summary["requests"]:
        raise BenchError(
            f"{path}: of {summary['requests']} replies, {summary['refused']} were not 2xx; "
            f"{summary['broken']} requests met a socket error."
        )
    return summary["requests"] / summary["seconds"]
