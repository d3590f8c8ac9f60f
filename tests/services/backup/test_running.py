import asyncio

import pytest

from tests.services.backup.test_backup import assert_refused, repacked
from tests.support.daemon import A, in_process
from turnlog.services.backup import running
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.services.maintenance.snapshot import snapshot
from turnlog.services.maintenance.verify import verify
from turnlog.storage.home import Home


async def start_and_hold(api, model):
    model.call("write_file", path="a.txt", content="a")
    model.say(hold=True)
    run = await api.run("acknowledged", wait=False)
    await model.received(2)
    return run


async def assert_restores(archive, target, run, messages):
    restore(archive, Home(target))
    assert verify(Home(target)).ok
    async with in_process(target) as restored:
        assert (await restored.ended(run["runId"]))["kind"] == "interrupted"
        assert (await restored.read(f"/api/runs/{run['runId']}/transcript"))["messages"] == messages
    assert [message["role"] for message in messages] == ["user", "assistant", "tool"]


async def test_a_backup_holds_and_vouches_for_what_a_running_run_has_written(api, scripted, tmp_path):
    run = await start_and_hold(api, scripted)
    await asyncio.to_thread(create, Home(api.home), archive := tmp_path / "b.tgz")
    await assert_restores(archive, tmp_path / "restored", run, await api.messages(run["conversationId"]))
    for alter in (lambda data: None, lambda data: data.replace(b"acknowledged", b"ACKNOWLEDGED")):
        copy = repacked(archive, lambda name, data: alter(data) if name.startswith("running/") else data)  # noqa: B023
        assert_refused(copy, tmp_path, "running/")


async def test_a_backup_of_a_killed_home_keeps_the_whole_lines(model, process, tmp_path):
    async with process.start("--model", "openai-chat:scripted").api() as api:
        run = await start_and_hold(api, model)
        messages = await api.messages(run["conversationId"])
    process.kill()
    with api.transcript_file(run["conversationId"]).open("ab") as file:
        file.write(b'{"type":"mess')
    create(Home(api.home), tmp_path / "b.tgz")
    await assert_restores(tmp_path / "b.tgz", tmp_path / "restored", run, messages)


@pytest.mark.parametrize("later", ["ended", "running"])
async def test_a_run_that_ends_after_the_snapshot_gets_no_lines_of_the_next(api, scripted, later):
    run = await start_and_hold(api, scripted)
    with snapshot(home := Home(api.home)) as db:
        await api.ok("POST", f"{A}/cancel")
        scripted.say("done", hold=later == "running")
        await api.run("the next one", conversationId=run["conversationId"], wait=later == "ended")
        await scripted.received(3)
        ((_, lines),) = running.lines(db, home, ())
    assert b"acknowledged" in lines and b"the next one" not in lines
