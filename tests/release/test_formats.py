"""Homes and backups that releases have made keep working. Each test has its own copy, and sets the daemon's clock."""

import json
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.release.formats import ANSWERS, BACKUP, DEVICE_TOKEN, FOLDER, HOME, OWNER_TOKEN, answer
from tests.release.formats.story import ECHO, held_message
from tests.support.daemon import TURNLOG, A, Api, eventually, in_process
from turnlog.events.catalog import EVENTS
from turnlog.services.maintenance.verify import verify
from turnlog.storage.database import FORMAT_VERSION, connect, stored_format
from turnlog.storage.home import Home

LOG = "/api/events?limit=1000"
YEAR = 366 * 86_400


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="format {}".format)
def release(request, clock):
    folder = FOLDER / str(request.param)
    recorded = json.loads((folder / ANSWERS).read_text())
    clock.now, replies = recorded["now"], recorded["replies"]
    replies[LOG]["events"] = without_erased_titles(replies[LOG]["events"])
    return SimpleNamespace(folder=folder, replies=replies, head=replies[LOG]["events"][-1]["hash"])


def without_erased_titles(events):
    """Format 1 went on answering with the titles of erased conversations."""
    erased = {event["stream"] for event in events if event["type"] in ("conversation.purged", "agent.deleted")}
    for event in events:
        data = event["data"]
        if "title" in data and "titleId" not in data and erased & {event["stream"], f"agent:{data['agentId']}"}:
            for holder in (data, data.get("request") or {"title": None}):
                holder["title"] = holder["title"] and "(erased title)"
    return events


@pytest.fixture
def old_home(release, home):
    unpack(release.folder / HOME, home)
    return home


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")


def turnlog(*words, code=0):
    done = subprocess.run([*TURNLOG, *words], capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done
    return done


def as_known(reply, recorded):
    """A reply without the fields that were added since it was recorded."""
    if isinstance(reply, dict) and isinstance(recorded, dict):
        return {name: as_known(value, recorded[name]) for name, value in reply.items() if name in recorded}
    if isinstance(reply, list) and isinstance(recorded, list) and len(reply) == len(recorded):
        return list(map(as_known, reply, recorded))
    return reply


async def assert_answers(api, replies):
    assert "Café 見積" in [hit["title"] for hit in (await api.read("/api/search", q="harvest"))["hits"]]
    for path, recorded in replies.items():
        assert as_known(await answer(api, path), recorded) == recorded, path


async def assert_goes_on(api, model):
    for agent in (A, "/api/agents/analyst", "/api/agents/clerk"):
        for conversation in (await api.read(f"{agent}/conversations"))["conversations"]:
            before = await api.messages(conversation["id"], agent)
            assert (await api.run("And now?", agent, conversationId=conversation["id"]))["kind"] == "completed"
            *kept, asked, _ = await api.messages(conversation["id"], agent)
            assert (kept, asked["content"]) == (before, "And now?")
    assert all(words in str(model.requests) for words in ("Be brief.", "Prefers CSV.", "The sales were exported."))

    held_input, held_file = await api.pending()
    assert (await api.ok("POST", f"{ECHO}/chat", await held_message(api)))["runId"] == held_input["runId"]
    for approval in (held_input, held_file):
        await api.ok("POST", f"/api/approvals/{approval['id']}/approve")
    assert (await api.ended(held_input["runId"]))["finalText"].startswith("Held words")
    assert (api.workspace / "uploads/held.txt").read_bytes() == b"Held bytes"
    assert (await api.get(f"/api/results/{held_file['resultId']}/download")).text == "The bytes of pending.txt"


def test_the_present_formats_home_and_backup_hold_every_type_of_event(home, tmp_path):
    """A new type is a new format: raise FORMAT_VERSION, add a step to the story, and make that format's folder."""
    unpack(FOLDER / str(FORMAT_VERSION) / HOME, home)
    unpack(FOLDER / str(FORMAT_VERSION) / BACKUP, tmp_path / "backup")
    written = {topic for topic, kind in EVENTS.items() if f"{kind.type}.v{kind.schema + 1}" not in EVENTS}
    for lines in (turnlog("events", "export").stdout, (tmp_path / "backup/events.jsonl").read_text()):
        assert written - {json.loads(line)["topic"] for line in lines.split("\n") if line} == set()


def test_every_event_of_a_released_log_is_told_in_a_sentence(old_home):
    told = [json.loads(line) for line in turnlog("audit", "log", "--json").stdout.split("\n") if line]
    assert told and [one for one in told if "cannot be read" in one["text"] or not one["text"].endswith(".")] == []


async def test_a_released_home_verifies_answers_as_it_did_and_goes_on(release, old_home, clock, model):
    turnlog("verify", "--expect", release.head)
    async with in_process(old_home, clock) as api:
        await assert_answers(api, release.replies)
        for token, status in ((OWNER_TOKEN, 200), (DEVICE_TOKEN, 403)):
            async with Api(old_home, api.url, token) as holder:
                assert (await holder.get("/api/tokens")).status_code == status
        await assert_goes_on(api, model)
    turnlog("verify", "--expect", release.head)


@pytest.mark.parametrize("release", range(1, FORMAT_VERSION), indirect=True, ids="format {}".format)
async def test_a_kill_during_the_upgrade_loses_nothing(release, old_home, clock, tmp_path):
    command = [sys.executable, FOLDER.with_name("killed_starts.py"), old_home, tmp_path / "killed", str(clock.now)]
    subprocess.run(command, check=True, timeout=120)
    formats = set()
    for killed in filter(Path.is_dir, (tmp_path / "killed").iterdir()):
        with closing(connect(killed / "turnlog.db")) as db:
            formats.add(stored_format(db))
        async with in_process(killed, clock) as api:
            await assert_answers(api, release.replies)
        assert verify(Home(killed), release.head).ok, killed.name
    assert formats == {int(release.folder.name), FORMAT_VERSION}


async def test_views_rebuilt_from_a_released_log_give_the_same_answers(release, old_home, clock):
    turnlog("rebuild")
    async with in_process(old_home, clock) as api:
        await assert_answers(api, release.replies)


async def test_a_released_home_opened_years_later_renews_its_holds_and_runs_its_schedule(release, old_home, clock):
    async def occurrences():
        return (await api.read(f"{A}/triggers"))["triggers"][0]["occurrences"][:-1]

    clock.advance(10 * YEAR)
    async with in_process(old_home, clock) as api:
        (missed,) = await eventually(occurrences)
        assert (await api.ended(missed["runId"]))["kind"] == "completed"
        assert await api.pending()
        clock.advance(YEAR // 100)
        assert await api.pending() == []
    turnlog("verify", "--expect", release.head)


async def test_a_released_backup_verifies_restores_answers_as_its_home_did_and_goes_on(release, home, clock, model):
    turnlog("backup", "verify", release.folder / BACKUP)
    turnlog("backup", "restore", release.folder / BACKUP)
    disarmed = ("/tokens?", "/pairings?", "/triggers?", LOG)
    kept = {path: reply for path, reply in release.replies.items() if not any(part in path for part in disarmed)}
    async with in_process(home, clock) as api:
        await assert_answers(api, kept)
        events = release.replies[LOG]["events"]
        assert as_known((await api.events())[: len(events)], events) == events
        (schedule,) = (await api.read(f"{A}/triggers"))["triggers"]
        assert (schedule["message"], schedule["enabled"]) == ("Yearly", False)
        assert (api.workspace / "hello.txt").read_text() == "Hello, world"
        await assert_goes_on(api, model)
    turnlog("verify", "--expect", release.head)


@pytest.mark.parametrize("words", ["serve --port 0", "verify", "rebuild", "audit log", "backup create new.tar.gz"])
def test_a_home_of_a_newer_format_is_refused_untouched_with_the_way_out(home, words, tmp_path, monkeypatch):
    def files():
        found = filter(Path.is_file, tmp_path.rglob("*"))
        # Locks, and what SQLite puts beside a database that it only reads, hold no data.
        return {path: data for path in found if not path.name.endswith("-shm") and (data := path.read_bytes())}

    monkeypatch.chdir(tmp_path)
    unpack(FOLDER / str(FORMAT_VERSION) / HOME, home)
    with closing(sqlite3.connect(home / "turnlog.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = files()
    assert "Upgrade turnlog" in turnlog(*words.split(), code=1).stderr
    assert files() == before
