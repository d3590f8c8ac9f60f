"""Load, as wrk makes and measures it."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import httpx

from . import BenchError

CONNECTIONS = 16
SECONDS = 3
ROUNDS = 3
SCRIPT = Path(__file__).with_name("requests.lua")


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float


def repeat(request: httpx.Request, connections: int = CONNECTIONS) -> Load:
    """One request, over and over."""
    return _run([[request]], connections)[0]


def in_order(sequences: list[list[httpx.Request]]) -> Load:
    """Each sequence on a connection of its own. They must be long enough that no request is sent twice."""
    load, most = _run(sequences, len(sequences))
    if most > len(sequences[0]):
        raise BenchError(f"A connection ran out of its {len(sequences[0])} requests. Prepare more.")
    return load


def _run(sequences: list[list[httpx.Request]], connections: int) -> tuple[Load, int]:
    if not shutil.which("wrk"):
        raise BenchError("wrk is not installed. Install it with `apt install wrk` or `brew install wrk`.")
    url = sequences[0][0].url
    with tempfile.TemporaryDirectory() as folder:
        for number, requests in enumerate(sequences, 1):
            Path(folder, str(number)).write_bytes(b"".join(_raw(request) + b"\0" for request in requests))
        load = [f"-t{len(sequences)}", f"-c{connections}", f"-d{SECONDS}s", "--timeout=30s"]
        wrk = subprocess.run(["wrk", *load, "-s", SCRIPT, str(url), "--", folder], capture_output=True, text=True)
    if wrk.returncode or wrk.stderr:
        raise BenchError(f"wrk failed: {wrk.stderr}")
    summary = json.loads(wrk.stdout.splitlines()[-1])
    failed, most = summary.pop("failed"), summary.pop("most")
    if failed or not most:
        raise BenchError(f"{url}: {failed} requests were refused or met a socket error, and {most} were answered.")
    return Load(**summary), most


def _raw(request: httpx.Request) -> bytes:
    headers = [b"%b: %b" % pair for pair in request.headers.raw if pair[0] != b"Accept-Encoding"]
    return b"\r\n".join(
        [b"%b %b HTTP/1.1" % (request.method.encode(), request.url.raw_path), *headers, b"", request.read()]
    )
