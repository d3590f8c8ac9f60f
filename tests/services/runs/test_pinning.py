import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import A, events_in

FILE_TOOLS = {"list_files", "read_file", "write_file", "deliver_file", "query_files", "draw_chart"}


@pytest.fixture
async def sources(api, tmp_path):
    ids = {}
    for name in ("shop", "payroll"):
        with closing(sqlite3.connect(tmp_path / name)) as db:
            db.executescript(f"CREATE TABLE t (v); INSERT INTO t VALUES ('row of {name}')")
        reply = await api.post(f"{A}/sources", json={"name": name, "kind": "sqlite", "path": str(tmp_path / name)})
        assert reply.status_code == 201
        ids[name] = reply.json()["source"]["id"]
    return ids


async def test_a_pinned_conversation_is_offered_and_can_read_that_source_alone(api, scripted, sources):
    await api.new(sourceId=sources["shop"])
    scripted.call("query_source", sql="SELECT v FROM t", sourceId=sources["payroll"])
    scripted.call("query_source", sql="SELECT v FROM t")
    frames = await api.chat("look")
    assert "shop" in str(scripted.requests[0]["tools"]) and "payroll" not in str(scripted.requests[0])
    assert len(events_in(frames, "tool_error")) == 1 and "row of shop" in events_in(frames, "tool_result")[0]["content"]
    await api.run("unpinned")
    assert "payroll" in str(scripted.requests[-1]["tools"])
    await api.ok("DELETE", f"{A}/sources/shop")
    await api.chat("again")
    assert {tool["function"]["name"] for tool in scripted.requests[-1]["tools"]} == FILE_TOOLS


async def test_only_the_first_run_can_pin(api, sources):
    pinned = await api.new()
    await api.run("first", conversationId=pinned, sourceId=sources["shop"])
    assert (
        "row of shop" in (await api.run("/query SELECT v FROM t", conversationId=pinned, sourceId="shop"))["finalText"]
    )
    for conversation in (pinned, (await api.run("no source"))["conversationId"]):
        body = {"message": "x", "conversationId": conversation, "sourceId": sources["payroll"]}
        assert await api.refused("POST", f"{A}/runs", body) == (409, "source_conflict")
    other = await api.add_agent("other")
    assert await api.refused("POST", f"{other}/runs", {"message": "x", "sourceId": sources["shop"]}) == (
        404,
        "not_found",
    )


async def test_a_files_only_run_is_offered_no_source_and_cannot_call_one(api, scripted, sources):
    scripted.call("query_source", sql="SELECT v FROM t")
    await api.new(sourceId=sources["shop"])
    assert "no tool 'query_source'" in events_in(await api.chat("tidy", filesOnly=True), "tool_error")[0]["content"]
    assert {tool["function"]["name"] for tool in scripted.requests[0]["tools"]} == FILE_TOOLS
    body = {"message": "x", "filesOnly": True, "sourceId": sources["shop"]}
    assert await api.refused("POST", f"{A}/runs", body) == (400, "invalid_request")


async def test_turnlogs_own_database_is_no_source(api):
    (api.workspace / "hard.db").hardlink_to(api.home / "turnlog.db")
    for fields in (
        {"kind": "sqlite", "path": str(api.home / "turnlog.db")},
        {"kind": "sqlite", "path": str(api.workspace / "hard.db")},
        {"kind": "sqlite", "path": "relative.db"},
        {"kind": "postgres", "urlEnv": "postgresql://user:password@host/db"},
        {"kind": "postgres"},
    ):
        assert await api.refused("POST", f"{A}/sources", {"name": "x", **fields}) == (400, "invalid_request")
