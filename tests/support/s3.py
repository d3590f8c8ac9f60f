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
import pytest

KEY_ID, SECRET = "key-of-the-test-server", "secret-of-the-test-server"
START_SECONDS = 60
_PORTS = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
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
    master: str

    def new_bucket(self):
        bucket = Bucket(self.endpoint, f"bucket-{secrets.token_hex(4)}")
        bucket.request("PUT")
        # For its first 15 s the server makes a bucket wait for a volume, unless it is asked for one.
        grow = f"{self.master}/vol/grow?collection={bucket.name}&count=1"
        httpx.get(grow, trust_env=False, verify=False).raise_for_status()
        return bucket


@contextmanager
def s3_server():
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH (conda-forge's package is `seaweedfs`)")
    with tempfile.TemporaryDirectory(prefix="turnlog-s3-") as folder, Path(folder, "log").open("w") as log:
        Path(folder, "s3.json").write_text(json.dumps({"identities": _IDENTITIES}))
        ports = _free_ports(len(_PORTS))
        command = [
            *("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
            "-master.peers=none",  # or it waits for an election
            *("-volume.max=2000", "-volume.minFreeSpace=0"),  # each bucket takes a volume
            *(f"{flag}={port}" for flag, port in zip(_PORTS, ports, strict=True)),
        ]
        environment = {"PATH": os.environ["PATH"], "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process:
            try:
                server = S3Server(f"http://127.0.0.1:{ports[0]}", f"http://127.0.0.1:{ports[2]}")
                assert _comes_up(server, process), Path(log.name).read_text()
                yield server
            finally:
                process.kill()
                for flag, port in zip(_PORTS, ports, strict=True):  # it has no flag for where these go
                    Path(f"/tmp/seaweedfs-{flag[1:].partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)


def _free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _comes_up(server, process):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            server.new_bucket().request("PUT", "/probe", b"x" * 4096)
            return True
        time.sleep(0.05)
    return False
