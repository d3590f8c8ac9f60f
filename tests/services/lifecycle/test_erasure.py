import asyncio
import gzip
import random
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.daemon import A, eventually, in_process
from turnlog.runtime.background import exports
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.services.maintenance.verify import verify
from turnlog.services.runs import inputs, settling
from turnlog.services.runs.inputs import Submission
from turnlog.storage.database import connect, transaction
from turnlog.storage.home import Home
from turnlog.wire.runs import Input

LIST = f"{A}/conversations"
WORD = "xylophonequartz"


def files_with(home, word=WORD):
    return [path.name for path in home.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


async def assert_sound(api, tmp_path):
    """The home verifies, rebuilds and restores, and its backup lacks the word."""
    await asyncio.to_thread(rebuild, Home(api.home))
    assert (await asyncio.to_thread(verify, Home(api.home))).damage == []
    await asyncio.to_thread(create, Home(api.home), tmp_path / "b.tgz")
    assert WORD.encode() not in gzip.decompress((tmp_path / "b.tgz").read_bytes())
    await asyncio.to_thread(restore, tmp_path / "b.tgz", Home(tmp_path / "restored"))


def thousands_of_small_rows(tx, agent_id, conversation_id):
    """Inputs that waited, of mixed sizes, between rows that come and go, so that SQLite moves them about."""
    chance = random.Random(1)
    for _ in range(3000):
        given = Input(f"{WORD} " * chance.randint(1, 12))
        run, _ = inputs.admit(tx, agent_id, Submission("queue", given, conversation_id=conversation_id))
        settling.drop(tx, run.id, "x" * chance.randint(1, 300))


@pytest.mark.parametrize("how", ["purge", "clear", "delete the Agent"])
async def test_erased_words_are_in_no_file_of_the_home_or_a_new_backup(api, tmp_path, how):
    other = await api.add_agent("other")
    await api.run("words that stay", other)
    (api.workspace / "a.txt").write_text("saved")
    conversation = (await api.chat(f"remember {WORD}"))[0]["conversationId"]
    (result,) = (await api.chat("/deliver a.txt"))[-1]["exit"]["resultIds"]
    with api.transcript_file(conversation).open("a") as file:
        file.write(f'{{"torn": "{WORD}')
    await api.chat("after the torn line")
    await api.service.store.write("owner", thousands_of_small_rows, (await api.read(A))["agent"]["id"], conversation)
    assert (await api.read("/api/search", q=WORD))["total"] == 1 and len(files_with(api.home)) >= 4

    request = {"purge": ("DELETE", f"{LIST}/{conversation}"), "clear": ("POST", f"{LIST}/clear", {"confirm": True})}
    await api.ok(*request.get(how, ("DELETE", A)))
    assert files_with(api.home) == []
    assert [(await api.read("/api/search", q=words))["total"] for words in (WORD, "words that stay")] == [0, 1]
    assert (await api.get(f"/api/results/{result}/download")).content == b"saved"
    assert await api.read(f"/api/results/{result}/source") == {"available": False}
    await assert_sound(api, tmp_path)


async def test_a_deleted_results_bytes_are_in_no_file(api):
    results = [await api.deliver("a.txt", f"{WORD if n % 2 else 'kept'} ".encode() * n) for n in range(1, 31)]
    (api.workspace / "a.txt").unlink()
    assert files_with(api.home)
    for result in results[::2]:
        await api.ok("DELETE", f"/api/results/{result}")
    assert files_with(api.home) == []


async def test_a_purged_conversation_is_unselected_and_its_ids_are_never_used_again(api):
    creation = await api.creation()
    await api.ok("POST", LIST, creation)
    body = {"message": "once", "conversationId": creation["requestId"], "requestId": "r"}
    run = await api.ok("POST", f"{A}/runs", body)
    assert (await api.ok("DELETE", path := f"{LIST}/{creation['requestId']}"))["deleted"] is True
    assert await api.selection() == {"conversationId": None, "revision": 2}
    assert await api.refused("GET", path) == await api.refused("GET", f"/api/runs/{run['runId']}") == (404, "not_found")
    assert await api.refused("POST", LIST, creation) == (409, "conversation_request_conflict")
    assert await api.refused("POST", f"{A}/runs", body) == (409, "run_request_conflict")
    assert await api.refused("POST", f"{LIST}/clear", {}) == (400, "invalid_request")


async def test_clear_keeps_what_an_open_job_and_a_held_input_need_and_both_finish(api, scripted, tmp_path, monkeypatch):
    go, write = threading.Event(), exports._write
    monkeypatch.setattr(exports, "_write", lambda *given: go.wait(60) and write(*given))
    sqlite3.connect(tmp_path / "shop.db").close()
    await api.ok("POST", f"{A}/sources", {"name": "shop", "kind": "sqlite", "path": str(tmp_path / "shop.db")})
    await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": "Likes tea."})
    unneeded, exporting, holding = [(await api.run(WORD))["conversationId"] for _ in range(3)]
    scripted.call("start_export", sql="SELECT 1 AS one", path="out.csv")
    await api.run("export it", conversationId=exporting)
    await api.run(f"{WORD} again", conversationId=exporting)
    scripted.say(f"- Says {WORD}")
    await api.ok("POST", f"{A}/review")
    await api.set_posture("user", "assistant", "approval_required")
    held = await api.run("held words", conversationId=holding)

    for needed in (exporting, holding):
        assert await api.refused("DELETE", f"{LIST}/{needed}") == (409, "conversation_in_use")
    assert (await api.ok("POST", f"{LIST}/clear", {"confirm": True}))["deletedRuns"] == 4
    assert files_with(api.home) == []
    assert await api.refused("GET", f"{LIST}/{unneeded}") == (404, "not_found")
    assert (await api.asked(exporting), await api.asked(holding)) == (["export it"], [])
    assert [turn["turnIndex"] for turn in (await api.read(f"{LIST}/{exporting}/runs"))["runs"]] == [0]
    assert ((await api.read(f"{A}/notes"))["total"], (await api.read(f"{A}/candidates"))["total"]) == (1, 0)

    go.set()
    await api.ok("POST", f"/api/approvals/{held['approvalId']}/approve")
    (ended,) = await eventually(lambda: api.events(type="job.ended"))
    assert [(await api.ended(run))["kind"] for run in (held["runId"], ended["data"]["followUpRunId"])] == [
        "completed"
    ] * 2
    assert (len(await api.asked(exporting)), await api.asked(holding)) == (2, ["held words"])
    await assert_sound(api, tmp_path)


async def test_an_erasure_cut_short_after_its_commit_is_completed_at_the_next_start(home, monkeypatch):
    async with in_process(home) as api:
        conversation = (await api.chat(WORD))[0]["conversationId"]
        await api.read("/api/search", q=WORD)
        with monkeypatch.context() as crashed:
            crashed.setattr("turnlog.storage.file_steps.carry_out", lambda *_: [])
            crashed.setattr("turnlog.services.search.indexing.follow", lambda *_: True)
            assert await api.refused("DELETE", f"{LIST}/{conversation}") == (503, "erasure_unfinished")
            await api.service.stop()
            await api.service.store.close()
        assert len(files_with(home)) >= 2
    async with in_process(home) as api:
        assert (await api.read("/api/search", q=WORD))["hits"] == files_with(home) == []


async def test_a_replaced_note_a_rejected_candidate_and_a_deleted_schedule_are_in_no_file(api, scripted):
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": WORD}))["note"]
    await api.ok("PATCH", f"{A}/notes/{note['id'].upper()}", {"text": "Other words"})
    assert files_with(api.home) == []

    await api.run("Hello")
    scripted.say(WORD)
    (candidate,) = (await api.ok("POST", f"{A}/review"))["candidates"]
    await api.ok("DELETE", f"{A}/candidates/{candidate['id']}")
    assert files_with(api.home) == []

    schedule = {"kind": "interval", "intervalSec": 3600, "message": WORD}
    trigger = (await api.ok("POST", f"{A}/triggers", schedule))["trigger"]
    assert files_with(api.home)
    await api.ok("DELETE", f"/api/triggers/{trigger['id']}")
    assert files_with(api.home) == []


@pytest.mark.parametrize("how", ["deny", "cancel"])
async def test_a_refused_file_is_in_no_file_of_the_home(api, how):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "a.txt").write_text(WORD)
    await api.run("/deliver a.txt")
    (api.workspace / "a.txt").unlink()
    (hold,) = (await api.read("/api/approvals"))["approvals"]
    assert files_with(api.home)
    await api.ok("POST", f"/api/approvals/{hold['id']}/{how}")
    await eventually(lambda: not files_with(api.home))


async def test_an_erasure_waits_for_a_reader_without_holding_up_turns(api):
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": WORD}))["note"]
    with closing(connect(api.home / "turnlog.db")) as reader, transaction(reader):
        reader.execute("SELECT * FROM texts").fetchall()
        erasing = asyncio.create_task(api.ok("DELETE", f"{A}/notes/{note['id']}"))
        await eventually(lambda: api.events(type="note.deleted"))
        assert (await api.run("Meanwhile"))["kind"] == "completed" and not erasing.done()
    await erasing
    assert files_with(api.home) == []


async def test_an_erasure_that_a_reader_outlasts_says_so_and_is_finished_after_it(api, monkeypatch):
    monkeypatch.setattr("turnlog.services.store.READER_PATIENCE_SECONDS", 0.3)
    note = (await api.ok("POST", f"{A}/notes", {"kind": "memory", "text": WORD}))["note"]
    with closing(connect(api.home / "turnlog.db")) as reader, transaction(reader):
        reader.execute("SELECT * FROM texts").fetchall()
        assert await api.refused("DELETE", f"{A}/notes/{note['id']}") == (503, "erasure_unfinished")
        assert (await api.read(f"{A}/notes"))["total"] == 0
    await eventually(lambda: not files_with(api.home))
