"""A kill between a commit and its changes to files leaves a home that is whole."""

import gzip
import sys

import httpx
import pytest

from tests.support import daemon
from tests.support.daemon import A
from turnlog.services.audit.story import stories
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home

KILLED_BEFORE_A_REMOVAL = """
import os, runpy, signal
from turnlog.storage import file_steps

def carry_out(db, home, *rest, carry_out=file_steps.carry_out):
    if file_steps.pending_removals(db, home):
        os.kill(os.getpid(), signal.SIGKILL)
    return carry_out(db, home, *rest)

file_steps.carry_out = carry_out
runpy.run_module("turnlog", run_name="__main__")
"""


@pytest.mark.parametrize("how", ["clear", "delete the Agent"])
async def test_a_kill_during_an_erasure_is_no_damage_before_the_next_start(process, home, tmp_path, monkeypatch, how):
    monkeypatch.setattr(daemon, "TURNLOG", [sys.executable, "-c", KILLED_BEFORE_A_REMOVAL])
    async with process.start().api() as api:
        await api.add_agent("other")
        erased = await api.run("xylophone")
        await api.chat("xylophone")
        if how == "clear":  # a held file keeps its run, so this transcript is rewritten
            await api.set_posture("assistant", "user", "approval_required")
            (api.workspace / "a.txt").write_text("saved")
            kept = (await api.chat("/deliver a.txt"))[0]["runId"]
        with pytest.raises(httpx.TransportError):
            await (
                api.ok("POST", f"{A}/conversations/clear", {"confirm": True}) if how == "clear" else api.ok("DELETE", A)
            )
    process.popen.wait()
    assert [b"xylophone" in path.read_bytes() for path in home.glob("agents/*/sessions/*")] == [True, True]

    assert verify(Home(home)).damage == []
    assert "erased" in stories.of_id(Home(home), erased["runId"]).stories[0].runs[0].unavailable
    if how == "clear":
        assert stories.of_id(Home(home), kept).stories[0].runs[-1].message == "/deliver a.txt"
    create(Home(home), tmp_path / "b.tgz")
    assert b"xylophone" not in gzip.decompress((tmp_path / "b.tgz").read_bytes())
    restore(tmp_path / "b.tgz", Home(tmp_path / "restored"))
    assert verify(Home(tmp_path / "restored")).damage == []


async def test_an_erased_transcript_that_is_put_back_is_named_as_a_stray(api):
    conversation = (await api.run("hello"))["conversationId"]
    whole = (file := api.transcript_file(conversation)).read_bytes()
    await api.ok("DELETE", f"{A}/conversations/{conversation}")
    file.write_bytes(whole)
    (damage,) = verify(Home(api.home)).damage
    assert "move the file out of the home" in str(damage)
