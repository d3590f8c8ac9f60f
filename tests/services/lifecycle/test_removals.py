"""An erasure says what it leaves, and nothing is destroyed unannounced."""

import sqlite3

import pytest

from tests.support.daemon import A, attachment
from turnlog.services.agents import notes
from turnlog.services.lifecycle import erasure
from turnlog.storage.workspaces import tally
from turnlog.wire.errors import AgentBusy

LIST = f"{A}/conversations"


async def uploaded(api, name="pay.txt", data=b"Salaries"):
    """A new conversation with an upload, which it has also delivered."""
    await api.new()
    await api.chat("Read this", attachments=[attachment(name, data)])
    id = (await api.selection())["conversationId"]
    (result_id,) = (await api.run(f"/deliver uploads/{name}", conversationId=id))["resultIds"]
    return id, result_id


async def fork(api, id):
    return (await api.ok("POST", f"{LIST}/{id}/fork", await api.creation()))["conversation"]["id"]


async def scheduled(api, **fields):
    body = {"kind": "interval", "intervalSec": 3600, "message": "Weekly\nreport", **fields}
    return f"/api/triggers/{(await api.ok('POST', f'{A}/triggers', body))['trigger']['id']}"


async def test_a_purge_lists_every_copy_and_takes_none_unasked(api):
    id, result_id = await uploaded(api)
    await api.ok("PATCH", f"{LIST}/{id}", {"title": "Payroll", "expectedTitleRevision": 1})
    middle = await fork(api, id)
    last = await fork(api, middle)
    assert set((await api.ok("DELETE", f"{LIST}/{middle}", uploads=True))["left"]["forks"]) == {id, last}
    agent_id, run_id = (await api.read(A))["agent"]["id"], (await api.events(type="run.settled"))[0]["data"]["runId"]
    review = await api.service.store.write("owner", notes.complete_review, agent_id, (run_id,), ["Pay is monthly"])
    note = (await api.ok("POST", f"{A}/candidates/{review.candidates[0].id}/accept"))["note"]
    await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Unrelated"})

    preview = await api.read(f"{LIST}/{id}/removal")
    assert "Payroll" in preview["question"] and preview["goes"] == ["1 conversation and 2 runs"]
    assert [choice["name"] for choice in preview["choices"]] == ["uploads", "results"]
    reply = await api.ok("DELETE", f"{LIST}/{id}")
    assert reply["stays"] == preview["stays"] and "1 note from a review: “Pay is monthly”" in reply["stays"]
    left = {"uploads": ["uploads/pay.txt"], "results": [result_id], "forks": [last], "notes": [note["id"]]}
    assert reply["left"] == left
    assert (api.workspace / "uploads/pay.txt").exists() and (await api.read("/api/results"))["total"] == 1


@pytest.mark.parametrize("clears", [False, True])
async def test_uploads_and_results_go_when_asked_and_schedules_stop(api, clears):
    id, _ = await uploaded(api, data=b"Quokkapay")
    own, other = await scheduled(api, conversationId=id), await scheduled(api)
    extras = {"uploads": True, "results": True}
    if clears:
        reply = await api.ok("POST", f"{LIST}/clear", {"confirm": True, **extras})
    else:
        reply = await api.ok("DELETE", f"{LIST}/{id}", **extras)
    assert not any(reply["left"].values())
    for word in (b"Quokkapay", b"uploads/pay.txt"):
        assert [path for path in api.home.rglob("*") if path.is_file() and word in path.read_bytes()] == []
    assert [(await api.read(path))["trigger"]["enabled"] for path in (own, other)] == [False, True]
    assert await api.refused("PATCH", own, {"enabled": True}) == (404, "not_found")


async def test_a_purge_that_the_writer_refuses_leaves_the_uploads(api, monkeypatch):
    def busy_by_now(*_, **__):
        raise AgentBusy("A run began just now.")

    id, _ = await uploaded(api)
    monkeypatch.setattr(erasure, "purge_now", busy_by_now)
    assert await api.refused("DELETE", f"{LIST}/{id}?uploads=true") == (409, "agent_busy")
    assert (api.workspace / "uploads/pay.txt").exists()


@pytest.mark.parametrize("successor", ["edited", "link", "another's upload"])
async def test_a_file_that_took_an_uploads_name_is_never_removed(api, successor):
    id, _ = await uploaded(api)
    file = api.workspace / "uploads/pay.txt"
    moved = file.rename(api.workspace / "kept.txt")
    if successor == "edited":
        file.write_bytes(b"SALARIES")
    elif successor == "link":
        file.symlink_to(moved)
    else:
        await uploaded(api)
    assert (await api.ok("DELETE", f"{LIST}/{id}", uploads=True))["left"]["uploads"] == ["uploads/pay.txt"]
    assert file.exists() and moved.exists()


async def test_a_team_counts_its_workspace_up_to_a_limit(api, monkeypatch):
    await api.deliver("a.txt", b"12345")
    (api.workspace / "deep").mkdir()
    (api.workspace / "deep/b.txt").write_bytes(b"123")
    assert "1 conversation" in (await api.read(f"{A}/removal"))["goes"]
    assert (await api.refused("GET", "/api/teams/home/removal"))[0] == 409
    await api.ok("DELETE", A)
    workspace, results, _ = (await api.read("/api/teams/home/removal"))["goes"]
    assert "with 2 files (8 " in workspace and results.startswith("1 result (5 ")
    monkeypatch.setattr(tally, "TALLIED_ENTRIES", 2)
    assert "with at least 1 file" in (await api.read("/api/teams/home/removal"))["goes"][0]


async def test_every_command_says_what_goes_before_it_does_anything(api, cli, tmp_path):
    sqlite3.connect(tmp_path / "shop.db").executescript("CREATE TABLE t (a)").connection.close()
    await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "sqlite", "path": str(tmp_path / "shop.db")})
    schedule, _ = await scheduled(api, sourceId="shop"), await scheduled(api, message="Other")
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Likes plums"}))["note"]
    await api.ok("POST", "/api/tokens", {"label": "phone"})
    (token,) = (await api.read("/api/tokens"))["tokens"]
    result_id = await api.deliver("a.txt", b"12345")
    before = await api.events()
    for words, said in {
        ("source", "rm", "assistant", "shop"): "1 schedule will run without it: “Weekly report”",
        ("schedule", "rm", schedule.rpartition("/")[2]): "0 occurrences",
        ("note", "rm", "assistant", note["id"]): "Likes plums",
        ("token", "rm", token["id"]): "phone",
        ("result", "rm", result_id): "1 file (5 ",
        ("agent", "rm", "assistant"): "2 schedules",
        ("conversation", "clear", "assistant"): "1 result: a.txt",
    }.items():
        assert said in (await cli(*words, code=2)).err
    assert await api.events() == before


async def test_the_terminal_asks_before_it_rejects_a_candidate(api, terminal):
    agent_id = (await api.read(A))["agent"]["id"]
    review = await api.service.store.write("owner", notes.complete_review, agent_id, (), ["Pay is monthly"])
    screen = terminal("note", "reject", "assistant", review.candidates[0].id)
    await screen.sees("Pay is monthly")
    screen.type("n\n")
    assert await screen.exit_code() == 1
    assert (await api.read(f"{A}/candidates"))["total"] == 1


async def test_the_terminal_asks_about_uploads_and_results_one_by_one(api, terminal):
    id, _ = await uploaded(api)
    screen = terminal("conversation", "rm", "assistant", id)
    for question, key in (("for good? [y/N]", "y"), ("Also erase 1 upload", "y"), ("Also erase 1 result", "")):
        await screen.sees(question)
        screen.type(f"{key}\n")
    await screen.sees("1 result: pay.txt")
    assert await screen.exit_code() == 0
    print(screen._screen())
    assert not (api.workspace / "uploads/pay.txt").exists() and (await api.read("/api/results"))["total"] == 1
