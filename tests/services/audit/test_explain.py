"""What a story says that a run was told, and what it checks."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from tests.services.lifecycle.test_erasure import WORD, assert_sound, files_with
from tests.support.daemon import A
from turnlog.cli.table import dispatch
from turnlog.services.audit.story import stories
from turnlog.services.maintenance.rebuild import rebuild
from turnlog.storage.home import Home
from turnlog.wire.errors import Damaged


def story_of(api, identity):
    return stories.of_id(Home(api.home), identity).stories[0]


def told(api, run):
    (one,) = story_of(api, run["conversationId"]).runs
    return [part.text or part.state for part in (one.told.instructions, *one.told.notes) if part]


def alter(api, statement, *values):
    with closing(sqlite3.connect(api.home / Home(api.home).database.name)) as db, db:
        assert db.execute(statement, values).rowcount


async def note(api, text):
    return f"{A}/notes/{(await api.ok('POST', f'{A}/notes', {'kind': 'memory', 'text': text}))['note']['id']}"


async def delivered(api, agent=A):
    return (await api.read(f"/api/results/{await api.deliver('a.txt', b'true', agent)}"))["result"]


async def purge(api, run):
    await api.ok("DELETE", f"{A}/conversations/{run['conversationId']}")


async def test_a_version_is_kept_until_the_last_run_that_cites_it_is_erased(api, tmp_path):
    await api.ok("PATCH", A, {"instructions": f"Say {WORD}. " * 200})
    path = await note(api, f"Likes {WORD}")
    first, second = await api.run("One"), await api.run("Two")
    await api.ok("PATCH", A, {"instructions": "Be brief."})
    await api.ok("PATCH", path, {"text": "Likes tea"})
    third = await api.run("Three")

    await purge(api, first)
    assert told(api, second) == [f"Say {WORD}. " * 200, f"Likes {WORD}"]
    await purge(api, second)
    assert told(api, first) == told(api, second) == ["erased", "erased"] and not files_with(api.home)
    assert told(api, third) == ["Be brief.", "Likes tea"]
    await assert_sound(api, tmp_path)
    restored = stories.of_id(Home(tmp_path / "restored"), third["conversationId"]).stories[0]
    assert restored.runs[0].told.instructions.text == "Be brief."


async def test_deleting_a_note_erases_every_version_of_it_and_no_other(api, capsys):
    path, _ = await note(api, f"{WORD} one"), await note(api, "Stays")
    first = await api.run("One")
    await api.ok("PATCH", path, {"text": f"{WORD} two"})
    second = await api.run("Two")
    await api.ok("DELETE", path)
    assert told(api, first) == told(api, second) == ["erased", "Stays"] and not files_with(api.home)
    assert told(api, await api.run("Three")) == ["Stays"]
    dispatch(["audit", "explain", first["conversationId"]])
    assert "[memory] (erased)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("method", "path"), [("POST", f"{A}/conversations/clear"), ("DELETE", A), ("DELETE", "/api/users/ann")]
)
async def test_every_erasure_takes_the_versions_of_its_runs(api, method, path):
    await api.ok("PATCH", A, {"instructions": WORD})
    await api.run("One", userId="ann")
    await api.ok("PATCH", A, {"instructions": None})
    assert files_with(api.home)
    await api.ok(method, path, {"confirm": True} if method == "POST" else None)
    assert not files_with(api.home)


async def test_a_damaged_view_does_not_erase_what_a_kept_run_cites(api):
    await api.ok("PATCH", A, {"instructions": "Be brief."})
    first, second = await api.run("One"), await api.run("Two")
    alter(api, "DELETE FROM told_runs WHERE run_id = ?", second["runId"])
    await purge(api, first)
    await asyncio.to_thread(rebuild, Home(api.home))
    assert told(api, second) == ["Be brief."]


async def test_a_replaced_command_is_not_kept_with_the_instructions(api):
    await api.ok("PATCH", A, {"instructions": "Be brief.", "command": ["true", f"--key={WORD}"]})
    run = await api.run("One")
    await api.ok("PATCH", A, {"command": ["true"]})
    assert told(api, run) == ["Be brief."]
    assert not api.service.store.db.execute(
        "SELECT 1 FROM texts WHERE instr(body, CAST(? AS BLOB))", (WORD,)
    ).fetchall()


async def test_altered_bytes_and_instructions_are_reported(api, capsys):
    await api.ok("PATCH", A, {"instructions": "Be <b>brief</b>."})
    result = await delivered(api)
    dispatch(["audit", "explain", result["id"]])
    assert "Be <b>brief</b>." in capsys.readouterr().out
    assert "Be &lt;b&gt;brief" in (await api.get(f"/explain/{result['id']}")).text

    alter(api, "UPDATE blobs SET bytes = ? WHERE id = ?", b"fake", result["id"])
    with pytest.raises(Damaged, match=r"stored bytes of result \w+ were altered"):
        dispatch(["audit", "explain", result["id"], "--json"])
    assert json.loads(capsys.readouterr().out.splitlines()[0])["stories"][0]["intact"] is False
    assert "were altered" in (await api.get(f"/explain/{result['id']}")).text

    await api.ok("DELETE", f"/api/results/{result['id']}")
    dispatch(["audit", "explain", result["id"]])
    alter(api, "UPDATE texts SET body = 'Lie.' WHERE id = ?", story_of(api, result["id"]).run.told.instructions.hash)
    with pytest.raises(Damaged, match="instructions or notes"):
        dispatch(["audit", "explain", result["id"]])


async def test_a_text_that_is_gone_with_no_erasure_in_the_log_is_damage(api):
    await api.ok("PATCH", A, {"instructions": "Be brief."})
    await note(api, "Likes tea")
    run, other = await api.run("One"), await api.run("Two")
    await purge(api, other)
    (cited,) = story_of(api, run["conversationId"]).runs
    alter(api, "DELETE FROM texts WHERE id IN (?, ?)", cited.told.instructions.hash, cited.told.notes[0].hash)
    assert told(api, run) == ["damaged", "damaged"]
    with pytest.raises(Damaged, match="altered or removed"):
        dispatch(["audit", "explain", run["conversationId"]])


async def test_a_deleted_agent_keeps_its_name_on_its_results(api):
    scout = await api.add_agent("Scout")
    result = await delivered(api, scout)
    await api.ok("DELETE", scout)
    assert (await api.read(f"/api/results/{result['id']}"))["result"]["agentName"] == "Scout"
    assert story_of(api, result["id"]).agent_name == story_of(api, result["sessionId"]).agent_name == "Scout"
    for page in (f"/results/{result['id']}", "/teams/home/results"):
        assert "Scout (deleted)" in (await api.get(page)).text


async def test_a_source_is_the_branch_that_made_the_result(api):
    (api.workspace / "a.txt").write_text("a")
    for message in ("Opening", "/deliver a.txt", "Later"):
        await api.chat(message)
    (result,) = (await api.read("/api/results"))["results"]

    async def asked():
        messages = (await api.read(f"/api/results/{result['id']}/source"))["messages"]
        return [message["content"] for message in messages if message["role"] == "user"]

    assert await asked() == ["Opening", "/deliver a.txt", "Later"]
    await api.ok("POST", f"{A}/chat/truncate", {"expectedSelection": await api.selection(), "keepCount": 2})
    await api.chat("Unrelated")
    assert await asked() == ["Opening", "/deliver a.txt"]
    page = (await api.get(f"/results/{result['id']}")).text
    assert "/deliver a.txt" in page and "Unrelated" not in page


async def test_a_story_is_the_same_without_views(api):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "a.txt").write_text("a")
    await api.run("/deliver a.txt")
    (hold,) = await api.pending()

    def every():
        result = story_of(api, hold["resultId"])
        return result, story_of(api, hold["conversationId"]), stories.of_hash(Home(api.home), result.result.sha256)

    before = every()
    alter(api, "DELETE FROM mentions")
    assert story_of(api, hold["resultId"]).approval.id == hold["id"]
    alter(api, "DELETE FROM views")
    assert every() == before
    for identity in (hold["resultId"], hold["conversationId"]):
        assert (await api.get(f"/explain/{identity}")).status_code == 200
