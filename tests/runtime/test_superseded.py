"""A home that another has taken over only reads."""

import asyncio
import re
import sys
from uuid import uuid4

from tests.support.daemon import A, eventually, frames_of, in_process, refusal
from tests.support.processes import working_in

SIGNING_IN = ("/api/login", "/api/session", "/api/sign-in-links")


async def test_every_write_is_refused_and_names_the_way_out(api):
    before = await api.events()
    api.service.store.supersede()
    writes = [
        (method, re.sub(r"{\w+}", "assistant", path))
        for path, methods in (await api.read("/api/openapi.json"))["paths"].items()
        for method in methods
        if method != "get" and path.startswith("/api/") and path not in SIGNING_IN
    ]
    assert len(writes) > 40
    for method, path in writes:
        response = await api.request(method, path, json={})
        assert refusal(response) == (409, "superseded"), (method, path)
    assert "Use the restored home" in response.json()["error"]
    assert await api.events() == before


async def test_reads_downloads_and_signing_in_go_on_also_after_a_restart(home, clock):
    async with in_process(home, clock) as api:
        result_id = await api.deliver("report.txt", b"figures")
        await api.set_posture("user", "assistant", "approval_required")
        await api.run("This hold expires")
        before = await api.events()
        api.service.store.supersede()
    clock.advance(3 * 86_400)

    async with in_process(home, clock) as api:
        assert await api.refused("POST", f"{A}/runs", {"message": "Hello"}) == (409, "superseded")
        assert (await api.get(f"/api/results/{result_id}/download")).content == b"figures"
        assert (await api.read("/api/search", q="deliver"))["hits"]
        assert (await api.read("/api/replica"))["state"] == "superseded"
        assert [one["kind"] for one in (await api.read("/api/status"))["problems"]] == ["replica"]
        assert "turnlog_replica_superseded 1.0" in (await api.get("/api/metrics")).text
        assert (await api.get((await api.ok("POST", "/api/sign-in-links", {}))["url"])).cookies
        for page in ("/agents/assistant", "/approvals", "/settings"):
            assert (await api.get(page)).text.count("Use the restored home") == 1
        assert await api.events() == before


async def test_a_reset_home_is_no_longer_superseded(home, cli):
    async with in_process(home) as api:
        api.service.store.supersede()
    await cli("reset", "--yes")
    async with in_process(home) as api:
        assert (await api.run("Hello"))["kind"] == "completed"


async def test_turns_queues_and_schedules_stop_and_deleting_the_file_starts_them_again(home, clock, caplog):
    async with in_process(home, clock) as api:
        agent = await api.add_agent("slow", command=[sys.executable, "-c", "import time; time.sleep(600)"])
        schedule = {"kind": "interval", "intervalSec": 1, "message": "Tick"}
        chat = asyncio.create_task(api.post(f"{agent}/chat", json=await api.message("First", agent)))
        await eventually(lambda: working_in(api.workspace))
        await api.ok("POST", f"{agent}/queue", await api.message("Second", agent, requestId=str(uuid4())))
        clock.advance(0)
        await api.ok("POST", f"{A}/triggers", schedule)
        before = await api.events()

        api.service.store.supersede()
        clock.advance(60)
        ended = frames_of(await chat)[-1]["exit"]
        assert ended["kind"] == "interrupted" and "Use the restored home" in ended["reason"]
        await eventually(lambda: not working_in(api.workspace))
        assert all(task.done() for task in api.service._background)
    async with in_process(home, clock) as api:
        assert await api.events() == before
    assert not [record for record in caplog.records if record.exc_info]

    (home / "superseded").unlink()
    async with in_process(home, clock) as api:
        await eventually(lambda: api.events(type="trigger.fired"))
        await eventually(lambda: len(working_in(api.workspace)))
