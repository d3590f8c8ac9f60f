"""Erasing an end user whose work is still open, and across a kill."""

import asyncio
import sqlite3
import threading
from contextlib import closing

from tests.support.daemon import A, eventually
from turnlog.runtime.background import exports

ANN = "xann@example.com"
ENDLESS = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*), '{ANN}' FROM n"


def traces(home):
    named = [file for file in home.rglob("*") if file.is_file() and ANN.encode() in file.read_bytes()]
    return named + list(home.glob("teams/.users/*/*"))


async def test_a_users_paused_call_and_running_export_stay_gone_after_a_kill(model, process, tmp_path, cli):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.execute("CREATE TABLE t (v)")
    async with process.start().api() as api:
        await api.ok("PATCH", A, {"model": "openai-chat:scripted", "holdTools": ["write_file"]})
        await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "sqlite", "path": str(tmp_path / "shop.db")})
        model.call("start_export", sql=ENDLESS, path="out.csv")
        model.say("Started")
        await api.run(ANN, userId=ANN)
        model.call("write_file", path="a.txt", content=ANN)
        assert (await api.run(ANN, userId=ANN, key=ANN))["kind"] == "paused"
    process.kill()
    async with process.start().api() as api:
        assert len(await api.pending()) == 1 and (await api.read(f"{A}/jobs"))["jobs"][0]["status"] == "running"
        await api.ok("DELETE", f"/api/users/{ANN}")
        process.kill()
    assert traces(process.home) == []
    async with process.start().api() as api:
        assert await api.pending() == [] and (await api.read("/api/runs"))["total"] == 0
        assert await api.refused("DELETE", f"/api/users/{ANN}") == (404, "not_found")
    assert traces(process.home) == [] and len(model.requests) == 3
    await cli("verify")


async def test_an_export_that_outlives_its_user_does_not_bring_their_folder_back(api, scripted, shop, monkeypatch):
    begun, go, write = threading.Event(), threading.Event(), exports._write
    monkeypatch.setattr(exports, "_write", lambda *given: begun.set() or (go.wait(30) and write(*given)))
    scripted.call("start_export", sql=f"SELECT '{ANN}'", path="new/out.csv")
    scripted.say("Started")
    await api.run("export", userId=ANN)
    await asyncio.to_thread(begun.wait, 30)
    await api.ok("DELETE", f"/api/users/{ANN}")
    go.set()
    await eventually(lambda: not any(thread.name == "source query" for thread in threading.enumerate()))
    assert traces(api.home) == [] and (await api.read("/api/runs"))["total"] == 0
