"""Runs share a workspace, and each delivers its own bytes or gets an error."""

import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support.daemon import A, eventually
from turnlog.storage.workspaces.authorship import Authorship

REFUSED = "may have replaced what this run wrote"
WAIT = "touch ready; until [ -e go ]; do sleep 0.02; done"


async def start(api, agent=A):
    return (await api.ok("POST", f"{agent}/runs", {"message": "go", "wait": False}))["runId"]


async def delivered(api, run_id):
    ids = (await api.ended(run_id))["resultIds"]
    return [(await api.get(f"/api/results/{one}/download")).text for one in ids]


async def errors(api, run_id):
    return " ".join(
        m["content"] for m in (await api.read(f"/api/runs/{run_id}/transcript"))["messages"] if m.get("isError")
    )


async def rival(api, kind):
    """A function that has another Agent write report.csv."""
    fields = {"command": ["sh", "-c", "printf theirs > report.csv"]} if kind == "program" else {}
    agent = await api.add_agent("rival", model="none", **fields)
    return lambda: api.run("/write ./report.csv theirs", agent)


@pytest.mark.parametrize("kind", ["tool", "program"])
async def test_a_replaced_file_is_refused_until_the_run_writes_it_again(api, scripted, kind):
    overwrite = await rival(api, kind)
    scripted.call("write_file", path="report.csv", content="mine")
    waiting = scripted.say("now", hold=True, calls=[("deliver_file", {"path": "report.csv"})])
    scripted.call("write_file", path="report.csv", content="mine again")
    scripted.call("deliver_file", path="report.csv")
    run_id = await start(api)
    await scripted.received(2)
    await overwrite()
    waiting.release()
    assert await delivered(api, run_id) == ["mine again"]
    assert REFUSED in await errors(api, run_id)


@pytest.mark.parametrize("kind", ["tool", "program"])
async def test_a_program_does_not_deliver_what_replaced_its_file_but_delivers_its_others(api, kind):
    overwrite = await rival(api, kind)
    script = f"printf mine > report.csv; printf ab > log; {WAIT}; "
    script += "turnlog deliver report.csv; turnlog deliver log"
    run_id = await start(api, await api.add_agent("script", command=["sh", "-c", script]))
    await eventually((api.workspace / "ready").exists)
    await overwrite()
    await api.run("go", await api.add_agent("bystander", command=["true"]))
    (api.workspace / "go").touch()
    assert await delivered(api, run_id) == ["ab"]
    assert REFUSED in await errors(api, run_id)


async def side_by_side(api, write, deliver):
    """Two programs are under way before either writes, and both have written before either delivers."""
    meet = "touch {0}-$0; until [ -e {0}-a ] && [ -e {0}-b ]; do sleep 0.02; done"
    script = f"{meet.format('began')}; {write}; {meet.format('wrote')}; turnlog deliver {deliver}"
    agents = [await api.add_agent(f"script-{name}", command=["sh", "-c", script, name]) for name in "ab"]
    return [await delivered(api, run_id) for run_id in [await start(api, agent) for agent in agents]]


AFTER_A = "until [ $0 = a ] || [ -e wrote-a ]; do sleep 0.02; done"


@pytest.mark.parametrize(
    "write",
    [
        "printf $0 > report.csv",
        f"{AFTER_A}; printf $0 > $0.tmp; mv $0.tmp report.csv",
        f"{AFTER_A}; exec 3> report.csv; printf $0 >&3",
    ],
)
async def test_simultaneous_programs_do_not_deliver_a_file_that_both_wrote(api, write):
    assert await side_by_side(api, write, "report.csv") == [[], []]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux says how often a file was written")
@pytest.mark.parametrize("write", ["printf $0 > $0.csv", "printf $0 > $0.tmp; mv $0.tmp $0.csv"])
async def test_simultaneous_programs_deliver_files_of_different_names(api, write):
    assert await side_by_side(api, write, "$0.csv") == [["a"], ["b"]]


async def test_simultaneous_programs_deliver_from_their_own_folders(api):
    path = '"$TURNLOG_RUN_FOLDER/report.csv"'
    assert await side_by_side(api, f"printf $0 > {path}; printf $0 >> {path}", path) == [["aa"], ["bb"]]


@pytest.mark.parametrize("restarted", [False, True])
async def test_a_follow_up_does_not_deliver_what_replaced_its_export(api, scripted, tmp_path, restarted):
    overwrite, path = await rival(api, "tool"), tmp_path / "shop.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE t (v)")
    await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "sqlite", "path": str(path)})
    scripted.call("start_export", sql="SELECT 1", path="report.csv")
    scripted.say("started")
    waiting = scripted.say("now", hold=True, calls=[("deliver_file", {"path": "report.csv"})])
    await start(api)
    await scripted.received(3)
    await overwrite()
    if restarted:
        api.service.store.authorship = Authorship()
    waiting.release()
    (job,) = (await api.read(f"{A}/jobs"))["jobs"]
    assert await delivered(api, job["followUpRunId"]) == []
    assert REFUSED in await errors(api, job["followUpRunId"])


async def test_a_later_run_may_deliver_a_file_that_another_left(api):
    await (await rival(api, "tool"))()
    assert await delivered(api, (await api.run("/deliver report.csv"))["runId"]) == ["theirs"]


SAVER = """
from pathlib import Path
from mcp.server.mcpserver import MCPServer
server = MCPServer("saver")
@server.tool()
def save(text: str) -> int:
    return Path("report.csv").write_text(text)
server.run()
"""


async def test_a_run_delivers_what_its_mcp_server_wrote_and_not_what_replaced_it(api, scripted):
    overwrite = await rival(api, "program")
    await api.ok("PATCH", A, {"mcpServers": [{"name": "saver", "command": [sys.executable, "-c", SAVER]}]})
    scripted.call("save", text="mine")
    scripted.call("deliver_file", path="report.csv")
    waiting = scripted.say("again", hold=True, calls=[("deliver_file", {"path": "report.csv"})])
    run_id = await start(api)
    await scripted.received(3)
    await overwrite()
    waiting.release()
    assert await delivered(api, run_id) == ["mine"]
    assert REFUSED in await errors(api, run_id)
