"""A fault of the machine that may pass is a 503. It is never taken for damage."""

import errno
import os
import resource
from contextlib import contextmanager

import pytest

from tests.support.daemon import A, refusal
from turnlog.events.base import SYSTEM
from turnlog.services.background import firing
from turnlog.services.maintenance.verify import verify
from turnlog.wire.errors import StorageUnavailable


@contextmanager
def no_descriptors(pid):
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


@contextmanager
def failing_reads():
    def fail(*_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "pread", fail)
        yield


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can set the limits of another process")
async def test_running_out_of_file_descriptors_is_a_503_until_it_passes(process):
    async with process.start().api() as api:
        other, conversation = await api.new(), await api.new()
        (api.workspace / "a.txt").write_text("saved")
        ended = (await api.chat("/deliver a.txt"))[-1]["exit"]
        path, seen = f"{A}/conversations/{conversation}", {"expectedSelection": await api.selection()}
        reads = [path, f"{path}/export", f"{A}/sessions/head", f"{A}/sessions/messages"]
        reads += [f"/api/runs/{ended['runId']}", f"/api/results/{ended['resultIds'][0]}/source"]
        writes = {
            f"{A}/chat": await api.message("more"),
            f"{A}/chat/truncate": seen | {"keepCount": 0},
            f"{A}/conversations/{other}/select": seen,
            f"{path}/fork": await api.creation(),
        }
        before, events = [(await api.get(read)).text for read in reads], await api.events()
        with no_descriptors(process.popen.pid):  # the client's connection is open already
            answers = {read: refusal(await api.get(read)) for read in reads}
            answers |= {write: await api.refused("POST", write, body) for write, body in writes.items()}
        assert answers == dict.fromkeys(answers, (503, "storage_unavailable"))
        assert [(await api.get(read)).text for read in reads] == before
        assert await api.events() == events
        assert (await api.chat("more"))[-1]["exit"]["kind"] == "completed"


async def test_a_check_that_cannot_read_reports_no_damage(api):
    await api.chat("hello")
    with failing_reads(), pytest.raises(StorageUnavailable, match="Try again"):
        verify(api.service.store.home)


async def test_a_schedule_that_meets_a_passing_fault_stays_due(api, clock):
    await api.chat("hello")
    await api.ok("POST", f"{A}/triggers", {"kind": "interval", "intervalSec": 3600, "message": "hourly"})
    os.utime(api.transcript_file((await api.selection())["conversationId"]))
    with failing_reads(), pytest.raises(StorageUnavailable):
        clock.advance(3601)
        await api.service.store.write(SYSTEM, firing.fire_due)
    await api.service.store.write(SYSTEM, firing.fire_due)
    (fired,) = await api.events(type="trigger.fired")
    assert fired["data"]["runId"]
