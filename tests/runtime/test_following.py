"""Followed folders, through a real daemon and the system's own notices of changes."""

import asyncio
import os
import shutil

import pytest

import turnlog
from tests.support.daemon import A, Api, eventually, in_process
from tests.support.sessions import jsonl, said, session
from turnlog.runtime.following import files, folder
from turnlog.services.backup.create import create
from turnlog.services.backup.restore import restore
from turnlog.storage.home import Home


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(files, "STEP_MILLISECONDS", 20)
    monkeypatch.setattr(files, "QUIET_MILLISECONDS", 200)
    monkeypatch.setattr(folder, "RETRY_SECONDS", 0.05)


@pytest.fixture
def sessions(tmp_path):
    (tmp_path / "sessions").mkdir()
    return tmp_path / "sessions"


def write(path, *texts):
    """Make a Pi session of these messages, or let it grow to them."""
    header, *entries = session([said("user", text) for text in texts])
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(jsonl([header | {"id": path.stem}, *entries])[file.tell() :])


async def found(api, word):
    """The conversation that holds a word, once one does."""

    async def hits():
        return (await api.read("/api/search", q=word))["hits"]

    (id,) = {hit["conversationId"] for hit in await eventually(hits, 20)}
    return id


async def shown(api, **wanted):
    async def matching():
        return [one for one in (await api.read("/api/follows"))["follows"] if one | wanted == one]

    return (await eventually(matching, 20))[0]


async def test_a_folder_is_kept_up_with_across_a_restart_and_a_restore_pauses_it(home, sessions, tmp_path):
    write(one := sessions / "one.jsonl", "apple")
    async with in_process(home) as api:
        follow = (await api.ok("POST", f"{A}/follows", {"path": str(sessions)}))["follow"]
        assert (await api.ok("POST", f"{A}/follows", {"path": f"{sessions}/."}))["follow"]["id"] == follow["id"]
        first = await found(api, "apple")
        write(one, "apple", "banana")
        write(sessions / "2026/01/02/two.jsonl", "cherry")
        assert await found(api, "banana") == first != await found(api, "cherry")

    write(one, "apple", "banana", "damson")
    async with in_process(home) as api:
        await shown(api, state="following", files=2)
        assert await api.asked(first) == ["apple", "banana", "damson"]

    await asyncio.to_thread(create, Home(home), tmp_path / "backup.tar.gz")
    await asyncio.to_thread(restore, tmp_path / "backup.tar.gz", Home(home), force=True)
    write(one, "apple", "banana", "damson", "elder")
    async with in_process(home) as api:
        await shown(api, state="paused")
        assert "paused" in (await api.read("/api/status"))["problems"][0]["detail"]
        assert len(await api.asked(first)) == 3
        await api.ok("POST", f"{A}/follows", {"path": str(sessions)})
        assert await found(api, "elder") == first
        assert (await api.read("/api/follows"))["total"] == 1


async def test_a_bad_file_or_a_missing_folder_is_shown_and_stops_nothing_else(api, sessions, tmp_path):
    (sessions / os.fsdecode(b"bad\xff.jsonl")).write_text("no session\n")
    os.mkfifo(sessions / "pipe.jsonl")
    write(tmp_path / "elsewhere/secret.jsonl", "secret")
    (sessions / "link.jsonl").symlink_to(tmp_path / "elsewhere/secret.jsonl")
    (sessions / "linked").symlink_to(tmp_path / "elsewhere")
    write(sessions / "good.jsonl", "apple")
    await api.ok("POST", f"{A}/follows", {"path": str(sessions)})
    follow = await shown(api, state="following", files=2, skipped=1)
    assert follow["skippedFiles"][0]["path"] == "bad?.jsonl"
    assert [problem["kind"] for problem in (await api.read("/api/status"))["problems"]] == ["follow"]
    assert "Skipped bad?.jsonl" in (await api.get("/settings/agents/assistant")).text

    shutil.rmtree(sessions)
    await shown(api, state="unavailable", problem="The folder is gone. It is followed again when it comes back.")
    write(sessions / "new.jsonl", "banana")
    await shown(api, state="following", files=1, skipped=0)
    assert await found(api, "apple") != await found(api, "banana")
    assert (await api.read(f"{A}/conversations"))["total"] == 2
    assert not (await api.read("/api/status"))["problems"]


async def test_only_the_owner_follows_and_never_the_home(api, home, sessions, tmp_path):
    (tmp_path / "alias").symlink_to(home)
    for path in (home, home / "teams", tmp_path, tmp_path / "alias", tmp_path / "missing", "sessions"):
        assert (await api.refused("POST", f"{A}/follows", {"path": str(path)}))[0] == 400
    async with Api(home, api.url, (await api.ok("POST", "/api/tokens", {"label": "phone"}))["token"]) as device:
        assert (await device.refused("POST", f"{A}/follows", {"path": str(sessions)}))[0] == 403
        assert (await device.refused("GET", "/api/follows"))[0] == 403


async def test_a_follow_ends_with_rm_or_with_its_agent(api, cli, sessions, tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    write(offered := tmp_path / "PI_CODING_AGENT_DIR/sessions/one.jsonl", "apple")
    assert str(offered.parent) in (await cli("follow", "add", "assistant", code=2)).err
    await cli("follow", "add", "assistant", "--yes")
    first = await found(api, "apple")
    await cli("follow", "rm", "assistant", str(offered.parent))
    write(offered, "apple", "banana")

    await api.add_agent("other")
    async with turnlog.connect() as client:
        await client.agent("other").add_follow(sessions)
        write(sessions / "two.jsonl", "cherry")
        await found(api, "cherry")
        await shown(api, state="following")
        assert "1 follow" in (await client.agent("other").preview_delete()).goes
        await client.agent("other").delete()
        assert (await client.follows()).follows == []
    assert await api.asked(first) == ["apple"]
