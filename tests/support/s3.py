"""A real S3 server on loopback: SeaweedFS."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

KEY_ID, SECRET = "key-of-the-test-server", "secret-of-the-test-server"
MISSING = "SeaweedFS's `weed` is not on PATH (conda-forge's package is `seaweedfs`)"
START_SECONDS = 60
_PORTS = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")] + [
    "-metricsPort"
]
# A request that is signed must be signed rightly. The tests' own need no signature.
_IDENTITIES = [
    {"name": "turnlog", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]},
    {"name": "anonymous", "actions": ["Admin"]},
]


@dataclass(frozen=True)
class Bucket:
    endpoint: str
    name: str

    @property
    def url(self):
        return f"s3://{self.name}"

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }

    def request(self, method, path="", content=None):
        url = f"{self.endpoint}/{self.name}{path}"
        return httpx.request(method, url, content=content, trust_env=False, verify=False, timeout=30).raise_for_status()

    def keep_versions(self):
        self.request(
            "PUT", "?versioning", "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"
        )


@dataclass(frozen=True)
class S3Server:
    endpoint: str
    metrics: str
    process: subprocess.Popen
    log: Path

    def wait(self):
        """SeaweedFS takes one write as it starts, and no more until it is 15 s old."""
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                for name in ("/first", "/second"):
                    self.new_bucket().request("PUT", name, b"probe")
                return self
            time.sleep(0.05)
        raise AssertionError(self.log.read_text())

    def new_bucket(self):
        bucket = Bucket(self.endpoint, f"bucket-{secrets.token_hex(4)}")
        bucket.request("PUT")
        return bucket


@contextmanager
def s3_server():
    with starting() as server:
        yield server.wait()


@contextmanager
def starting():
    if not shutil.which("weed"):
        raise FileNotFoundError(MISSING)
    with tempfile.TemporaryDirectory(prefix="turnlog-s3-") as folder, Path(folder, "log").open("w") as log:
        Path(folder, "s3.json").write_text(json.dumps({"identities": _IDENTITIES}))
        ports = _free_ports(len(_PORTS))
        command = [
            *("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-metricsIp=127.0.0.1", "-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
            "-master.peers=none",  # or it waits for an election
            *("-volume.max=2000", "-volume.minFreeSpace=0"),  # each bucket takes a volume
            *(f"{flag}={port}" for flag, port in zip(_PORTS, ports, strict=True)),
        ]
        environment = {"PATH": os.environ["PATH"], "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process:
            try:
                s3, *_, metrics = (f"http://127.0.0.1:{port}" for port in ports)
                yield S3Server(s3, f"{metrics}/metrics", process, Path(log.name))
            finally:
                process.kill()
                for flag, port in zip(_PORTS, ports, strict=True):  # it has no flag for where these go
                    Path(f"/tmp/seaweedfs-{flag[1:].partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)


def _free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
