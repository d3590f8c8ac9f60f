import csv
import threading

import pytest

from tests.support.daemon import A, events_in, eventually
from turnlog.runtime.background import exports

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n"


async def export(api, model, sql, path="out.csv"):
    model.call("start_export", sql=sql, path=path)
    model.say("started")
    return (await api.chat("export it"))[0]["conversationId"]


async def ended_job(api):
    await eventually(lambda: api.events(type="job.ended"))
    return (await api.read(f"{A}/jobs"))["jobs"][0]


async def test_the_follow_up_lands_in_its_conversation_and_can_deliver_the_whole_result(
    api, scripted, shop, monkeypatch
):
    go, write = threading.Event(), exports._write
    monkeypatch.setattr(exports, "_write", lambda *given: go.wait(30) and write(*given))
    first = await export(api, scripted, 'SELECT t.v AS "=head" FROM t, t AS b, t AS c')
    second = await api.new()
    scripted.call("deliver_file", path="out.csv")
    go.set()
    job = await ended_job(api)
    exit = await api.ended(job["followUpRunId"])
    assert (job["rows"], exit["conversationId"], (await api.selection())["conversationId"]) == (216, first, second)
    assert "query_source" not in str(scripted.requests[-1]["tools"])
    saved = (await api.get(f"/api/results/{exit['resultIds'][0]}/download")).content
    assert saved.startswith(b"\xef\xbb\xbf")
    rows = list(csv.reader(saved.decode("utf-8-sig").splitlines()))
    assert (rows[0], len(rows)) == (["'=head"], 217)
    assert {cell for (cell,) in rows[1:]} == {"'=1+1", "'@x", "-5", 'a,"é"', "", "0x00ff"}


async def test_a_cancelled_job_leaves_no_file_and_no_follow_up(api, scripted, shop):
    await export(api, scripted, ENDLESS)
    (job,) = (await api.read(f"{A}/jobs"))["jobs"]
    assert (await api.ok("POST", f"/api/jobs/{job['id']}/cancel"))["job"]["status"] == "cancelled"
    await eventually(lambda: not any(thread.name == "source query" for thread in threading.enumerate()))
    assert (list(api.workspace.iterdir()), len(await api.events(type="run.accepted"))) == ([], 1)


@pytest.mark.parametrize("sql", ["DELETE FROM t", "SELECT nothing FROM t"])
async def test_a_failed_export_keeps_the_old_file_and_tells_the_agent(api, scripted, shop, sql):
    (api.workspace / "out.csv").write_text("old")
    conversation = await export(api, scripted, sql)
    job = await ended_job(api)
    await api.ended(job["followUpRunId"])
    assert job["status"] == "failed" and job["error"] in (await api.asked(conversation))[-1]
    assert [path.read_text() for path in api.workspace.iterdir()] == ["old"]


async def test_an_export_cannot_be_aimed_outside_the_workspace(api, scripted, shop):
    await export(api, scripted, "SELECT 1", "../out.csv")
    assert await api.events(type="job.started") == []


async def test_only_four_exports_run_at_once(api, scripted, shop):
    scripted.say(calls=[("start_export", {"sql": ENDLESS, "path": f"{number}.csv"}) for number in range(40)])
    refused = events_in(await api.chat("export it"), "tool_error")
    assert len(refused) == 36 and all("4 exports" in event["content"] for event in refused)


async def test_an_export_that_passes_its_size_fails_and_leaves_no_file(api, scripted, shop, monkeypatch):
    monkeypatch.setattr(exports, "EXPORT_BYTES", 1024)
    await export(api, scripted, ENDLESS.replace("COUNT(*)", "i"))
    assert "passed 1 KiB" in (await ended_job(api))["error"]
    assert list(api.workspace.iterdir()) == []
