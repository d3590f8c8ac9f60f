import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.daemon import TURNLOG, in_process
from turnlog.cli.exits import UsageError
from turnlog.cli.offline import this_home
from turnlog.wire.discovery import default_home
from turnlog.wire.errors import NotFound


@pytest.fixture
def unnamed(tmp_path, monkeypatch):
    """The home of someone who has not set TURNLOG_HOME."""
    monkeypatch.delenv("TURNLOG_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert default_home().is_relative_to(tmp_path)
    return default_home()


async def test_no_command_uses_the_default_home_when_only_another_daemon_is_named(api, unnamed, cli, monkeypatch):
    async with in_process(unnamed):
        await cli("backup", "create", "old.tgz")
    monkeypatch.setenv("TURNLOG_URL", api.url)
    commands = ["backup create new.tgz", "backup restore old.tgz --force", "audit log", "audit replay"]
    for line in [*commands, "audit explain abcd", "verify", "rebuild", "events import old.tgz", "reset --yes"]:
        done = await cli(*line.split(), code=2)
        assert "TURNLOG_HOME=" in done.err and not done.out
    assert os.listdir(cli.folder) == ["old.tgz"]
    monkeypatch.setenv("TURNLOG_HOME", str(unnamed))
    await cli("verify")


async def test_the_address_of_the_homes_own_daemon_is_no_other_home(api, unnamed, monkeypatch):
    async with in_process(unnamed) as own:
        for url in (own.url, f" {own.url}/", own.url.replace("127.0.0.1", "localhost")):
            monkeypatch.setenv("TURNLOG_URL", url)
            assert this_home().root == unnamed.resolve()
        for url in (api.url, "http://[", f"{own.url}/elsewhere"):
            monkeypatch.setenv("TURNLOG_URL", url)
            with pytest.raises(UsageError):
                this_home()


async def test_an_agents_client_finds_nothing_of_another_agent(api, client):
    await api.add_agent("other")
    mine, other = client.agent("assistant"), client.agent("other")
    run, note = await other.run("hello"), await other.add_note("mine")
    assert (await other.transcript(run.run_id)).messages
    for method in (mine.transcript, mine.cancel_item, mine.reconcile_item):
        with pytest.raises(NotFound):
            await method(run.run_id)
    methods = [mine.conversation, mine.conversation_runs, mine.select_conversation, mine.fork_conversation]
    for method in (*methods, mine.purge_conversation, lambda id: mine.run("hi", conversation_id=id)):
        with pytest.raises(NotFound):
            await method(run.conversation_id)
    for method in (mine.delete_note, lambda id: mine.update_note(id, text="taken")):
        with pytest.raises(NotFound):
            await method(note.id)


async def test_a_backup_goes_through_pipes(api, cli, tmp_path, monkeypatch):
    (api.workspace / "large").write_bytes(data := os.urandom(3_000_001))
    (api.workspace / "empty").touch()
    await cli("backup", "create", "./-")
    assert "is whole" in (await cli("backup", "verify", "./-")).out
    (cli.folder / "-").unlink()
    made = subprocess.run([*TURNLOG, "backup", "create", "-"], capture_output=True, cwd=cli.folder, check=True)
    assert b"ending in" in made.stderr and not os.listdir(cli.folder)
    await cli("backup", "create", "-", "--json", code=2)
    await cli("backup", "create", "--misspelt", code=2)
    assert "cut short" in (await cli("backup", "verify", "-", input=made.stdout[:-9], code=1)).err
    monkeypatch.setenv("TURNLOG_HOME", str(tmp_path / "restored"))
    await cli("backup", "restore", "-", input=made.stdout)
    assert Path(tmp_path, "restored/teams/home/large").read_bytes() == data


async def test_a_dash_is_a_standard_stream_for_every_file_argument(api, cli):
    result_id = await api.deliver("a.txt", b"words")
    assert (await cli("result", "download", result_id, "-o", "-")).stdout == b"words"
    assert result_id in (await cli("audit", "explain", "--file", "-", "--json", input=b"words")).out
    await cli("events", "verify", "-", input=(await cli("events", "export")).stdout)
    await cli("chat", "assistant", "Look", "--attach", "-", input=b"piped")
    assert [path.read_bytes() for path in api.workspace.rglob("*stdin")] == [b"piped"]
    await cli("queue", "add", "assistant", "-", "--attach", "-", code=2)
    session = api.transcript_file((await api.selection())["conversationId"]).read_bytes()
    assert len((await cli.json("conversation", "import", "assistant", "-", input=session))["conversations"]) == 1
    assert not os.listdir(cli.folder)


async def test_an_export_cannot_start_past_the_end_of_the_log(api, cli):
    last = json.loads((await cli("events", "export")).out.splitlines()[-1])["position"]
    assert not (await cli("events", "export", "--after", str(last))).out
    assert f"ends at event {last}" in (await cli("events", "export", "--after", str(last + 1), code=1)).err
