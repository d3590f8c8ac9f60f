import gc
import os
import shutil

import pytest

import turnlog
from tests.support import s3
from tests.support.daemon import SETTINGS_PREFIXES, Clock, DaemonProcess, in_process
from tests.support.model_server import ModelServer
from tests.support.terminal import Cli, Terminal

gc.set_threshold(50_000)  # as the daemon does, or each SDK is scanned over and over while it is imported


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home that does not exist yet, in an environment that holds none of the developer's keys or settings."""
    for name in list(os.environ):
        if name.startswith(SETTINGS_PREFIXES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TURNLOG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def api(home, clock):
    """A daemon in this process, reached over HTTP as its owner."""
    async with in_process(home, clock) as api:
        yield api


@pytest.fixture
async def client(api):
    async with turnlog.connect() as client:
        yield client


@pytest.fixture
def process(home):
    """`turnlog serve` as a subprocess. The test starts it."""
    daemon = DaemonProcess(home)
    yield daemon
    daemon.kill()


@pytest.fixture
def model(monkeypatch):
    """A scripted model server, which every provider's base URL points at."""
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
async def scripted(model, api):
    """The model server, set as the model of Agent `assistant`."""
    await api.ok("PATCH", "/api/agents/assistant", {"model": "openai-chat:scripted"})
    return model


def needs_s3(test):
    """A fixture that is chosen by a parameter is not among `fixturenames`."""
    return "s3_server" in test.fixturenames or (hasattr(test, "callspec") and test.callspec.params.get("store") == "s3")


def pytest_collection_modifyitems(items):
    items.sort(key=needs_s3)


@pytest.fixture(scope="session", autouse=True)
def s3_starting(request):
    """The S3 server is slow to start, so it does that while other tests run, and its own come last."""
    if shutil.which("weed") and any(map(needs_s3, request.session.items)):
        with s3.starting() as server:
            yield server
    else:
        yield None


@pytest.fixture(scope="session")
def s3_server(s3_starting):
    return s3_starting.wait() if s3_starting else pytest.skip(s3.MISSING)


@pytest.fixture
def bucket(s3_server, home, monkeypatch):
    """An empty bucket, with its server's address and credentials in the environment."""
    bucket = s3_server.new_bucket()
    for name, value in bucket.environment.items():
        monkeypatch.setenv(name, value)
    return bucket


@pytest.fixture
def cli(tmp_path):
    (tmp_path / "cwd").mkdir()
    return Cli(tmp_path / "cwd")


@pytest.fixture
def terminal(cli):
    opened = []

    def start(*words, **size):
        opened.append(Terminal(words, cli.folder, **size))
        return opened[-1]

    yield start
    for one in opened:
        one.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped in CI: {report.longrepr}"
    return report
