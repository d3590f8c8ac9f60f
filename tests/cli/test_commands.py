import json
import os

import pytest

from tests.support.daemon import A


async def test_json_is_the_apis_reply(cli, api):
    result = await api.deliver("a.txt", b"a")
    started = (await api.chat("/ls"))[0]
    run, conversation = started["runId"], started["conversationId"]
    for words, path in {
        "conversations list assistant --limit 1 --offset 1": f"{A}/conversations?limit=1&offset=1",
        f"conversation show assistant {conversation[:8]}": f"{A}/conversations/{conversation}",
        "conversation show assistant": f"{A}/sessions/messages",
        "conversation head assistant": f"{A}/sessions/head",
        f"conversation runs assistant {conversation}": f"{A}/conversations/{conversation}/runs",
        f"run show {run[:8]}": f"/api/runs/{run}",
        f"run transcript {run[:8]}": f"/api/runs/{run}/transcript",
        "result list --team home --agent assistant": "/api/results",
        f"result show {result[:8]}": f"/api/results/{result}",
        f"result source {result[:8]}": f"/api/results/{result}/source",
        "quota": "/api/quota",
        "status": "/api/status",
        "policy show home": "/api/teams/home/policy",
        "team list": "/api/teams",
        "team show home": "/api/teams/home",
        "agent list": "/api/agents",
        "agent show assistant": A,
        "events list --after 2": "/api/events?after=2",
    }.items():
        assert await cli.json(*words.split()) == await api.read(path), words


async def test_teams_and_agents_are_made_changed_and_removed(cli, api):
    (cli.folder / "work").mkdir()
    team = (await cli.json("team", "create", "lab", "--link", "work"))["team"]
    assert team["path"] == str(cli.folder / "work")
    await cli("agent", "create", "ada", "--model", "ollama:x", "--steps", "3", "--instructions", "-", input=b"Be brief")
    assert "ollama:x" in (await cli("status")).out
    await cli("agent", "edit", "ada", "--name", "bo", "--team", "lab", "--model", "none", "--context-runs", "0")
    agent = (await api.read("/api/agents/bo"))["agent"]
    assert (agent["teamId"], agent["model"], agent["instructions"]) == ("lab", "none", "Be brief")
    assert (agent["limits"]["steps"], agent["limits"]["contextRuns"]) == (3, 0)
    await cli("team", "rm", "lab", "--yes", code=3)
    assert await cli.json("agent", "rm", "bo", "--yes") == {"deleted": True}
    await cli("team", "rm", "lab", "--yes")
    assert (await api.read("/api/teams"))["total"] == 1


async def test_new_prints_the_command_that_repeats_it(cli, api):
    title = '- it\'s "$HOME" ' + "long " * 30 + "end"
    first = await cli("conversation", "new", "assistant", "--title", title, "--json")
    later = await api.new()
    again = json.loads((await cli("-c", first.err.splitlines()[-1], command=["sh"])).out)
    assert again["conversation"] == json.loads(first.out)["conversation"]
    assert (again["conversation"]["title"], again["selection"]["conversationId"]) == (title, later)
    await cli("conversation", "new", "assistant", "--expected-revision", "0", "--expected-conversation", "none", code=3)
    assert (await api.read(f"{A}/conversations"))["total"] == 2


async def test_an_unreadable_conversation_can_be_renamed(cli, api):
    conversation = await api.new()
    await cli("conversation", "rename", "assistant", conversation[:8], "First")
    api.transcript_file(conversation).unlink()
    await cli("conversation", "show", "assistant", conversation, code=1)
    renamed = await cli.json("conversation", "rename", "assistant", conversation[:8], "Second")
    assert (renamed["conversation"]["title"], renamed["conversation"]["titleRevision"]) == ("Second", 3)


async def test_download_never_overwrites_and_leaves_nothing_when_refused(cli, api):
    result = await api.deliver("a.txt", b"new")
    (cli.folder / "mine").write_text("old")
    assert "already exists" in (await cli("result", "download", result, "--output", "mine", code=1)).err
    await cli("result", "rm", result, "--yes")
    assert "deleted" in (await cli("result", "download", result, "--output", "other", code=1)).err
    assert {path.name: path.read_text() for path in cli.folder.iterdir()} == {"mine": "old"}


async def test_deleting_asks_on_a_terminal_and_otherwise_needs_yes(cli, api, terminal):
    result = await api.deliver("a.txt", b"a")
    assert "--yes" in (await cli("result", "rm", result, input=b"y\n", code=2)).err
    for keys, code, left in (("\r", 1, 1), ("\x03", 130, 1), ("y\r", 0, 0)):
        asking = terminal("result", "rm", result[:8])
        await asking.sees("Delete a.txt")
        asking.type(keys)
        assert await asking.exit_code() == code
        assert (await api.read("/api/results"))["total"] == left


async def test_usage_errors_exit_2_and_send_nothing(cli, api):
    before = await api.events()
    for words in (
        "frobnicate",
        "conversation list assistant --limit 0",
        "conversation new assistant --expected-revision 0",
        "chat assistant --jsno",
        "chat assistant",
    ):
        refused = await cli(*words.split(), code=2)
        assert refused.err and not refused.out
    assert await api.events() == before


async def test_bytes_that_are_not_utf8_are_refused(cli, api):
    assert "UTF-8" in (await cli("chat", "assistant", b"caf\xe9", code=1)).err
    assert "UTF-8" in (await cli("conversation", "new", "assistant", "--title", b"caf\xe9", code=1)).err
    await cli("agent", "show", b"caf\xe9", code=1)


async def test_a_closed_pipe_is_quiet(cli, api):
    read, write = os.pipe()
    os.close(read)
    for words in (["events", "list"], ["chat", "assistant", "hello"], ["agent", "list", "--json"]):
        assert (await cli(*words, stdout=write, code=1)).err == ""
    os.close(write)


async def test_following_events_filters_and_ends_on_ctrl_c(api, terminal):
    following = terminal("events", "list", "--follow", "--after", "0", "--type", "conversation.created")
    conversation = await api.new()
    await following.sees(conversation[:8])
    following.type("\x03")
    assert await following.exit_code() == 130
    assert b"agent.created" not in following.raw


@pytest.mark.parametrize(
    "words", [("result", "list", "--agent"), ("approval", "list", "--team"), ("search", "tea", "--agent")]
)
async def test_a_misspelt_filter_is_refused(cli, api, words):
    assert "'typo'" in (await cli(*words, "typo", code=1)).err
