import base64
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemon import A, eventually
from tests.support.mcp_server import PIXEL
from tests.support.processes import working_in
from turnlog.runtime.tools.mcp import connection, offering

COMMAND = [sys.executable, str(Path(__file__).parents[2] / "support" / "mcp_server.py")]


async def add_server(api, **fields):
    await api.ok("PATCH", A, {"mcpServers": [{"name": "shop", **fields}]})


def offered(request):
    return {tool["function"]["name"]: tool["function"] for tool in request["tools"]}


def answers(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


async def processes_end(api):
    assert (api.workspace / "pids").exists()
    await eventually(lambda: not working_in(api.workspace), 10)


async def test_a_servers_tools_join_the_run_and_its_processes_end_with_it(api, scripted, monkeypatch):
    monkeypatch.setenv("SHOP_REGION", "north-east")
    monkeypatch.setenv("SHOP_KEY", "very-secret")
    await add_server(api, command=COMMAND, env=["SHOP_REGION", "SHOP_KEY"])
    scripted.call("stock_count", product="見積")
    scripted.call("shop_read_file", path="a.txt")
    scripted.call("variables", names=["SHOP_REGION", "SHOP_KEY", "OPENAI_API_KEY"])
    scripted.call("refuse")

    assert (await api.run("Go"))["kind"] == "completed"

    tools = offered(scripted.requests[0])
    assert tools["stock_count"]["description"] == "How many are in stock."
    assert tools["stock_count"]["parameters"]["required"] == ["product"]
    assert {"read_file", "shop_read_file"} <= set(tools)
    stock, read, variables, refusal = answers(scripted)
    assert (stock, read, variables) == ("7 × 見積", "the server's own a.txt", "north-east [SHOP_KEY] unset")
    assert "The shop is closed." in refusal
    await processes_end(api)


async def test_an_image_reaches_the_model_in_its_run_and_is_kept_as_an_upload(api, scripted):
    await add_server(api, command=COMMAND)
    scripted.call("picture")

    ended = await api.run("Go")

    assert f"data:image/png;base64,{PIXEL}" in json.dumps(scripted.requests[-1])
    assert (api.workspace / "uploads/picture.png").read_bytes() == base64.b64decode(PIXEL)
    transcript = api.transcript_file(ended["conversationId"]).read_text()
    assert "[Attached: uploads/picture.png]" in transcript and PIXEL not in transcript
    assert len(await api.events(type="upload.saved")) == 1

    await api.ok("PATCH", A, {"mcpServers": []})
    await api.run("Again", conversationId=ended["conversationId"])
    later = json.dumps(scripted.requests[-1])
    assert "uploads/picture.png" in later and PIXEL not in later


async def test_a_files_only_run_starts_no_server_and_cannot_call_one(api, scripted):
    await add_server(api, command=COMMAND)
    scripted.call("stock_count", product="tea")

    await api.run("Go", filesOnly=True)

    assert set(offered(scripted.requests[0])) == {
        "list_files",
        "read_file",
        "write_file",
        "deliver_file",
        "query_files",
        "draw_chart",
    }
    assert "has no tool 'stock_count'" in answers(scripted)[0]
    assert not (api.workspace / "pids").exists()


async def test_a_crashed_server_is_a_tool_error_and_a_model_error_keeps_its_reason(api, scripted):
    await add_server(api, command=COMMAND)
    scripted.call("crash")
    scripted.call("stock_count", product="tea")
    scripted.fail(400, "No such model")

    ended = await api.run("Go")

    assert ["The MCP server shop failed" in answer for answer in answers(scripted)] == [True, True]
    assert ended["kind"] == "failed" and "No such model" in ended["reason"]
    await processes_end(api)


async def test_cancel_ends_a_server_in_mid_call(api, scripted):
    await add_server(api, command=COMMAND)
    scripted.call("hang")
    started = await api.run("Go", wait=False)
    await eventually((api.workspace / "hanging").exists)

    await api.ok("POST", f"{A}/cancel")

    assert (await api.ended(started["runId"]))["kind"] == "interrupted"
    await processes_end(api)


@pytest.mark.parametrize(
    ("command", "told"),
    [(["no-such-program"], "no-such-program"), (["sh", "-c", "echo bad login $SHOP_LOGIN >&2"], "login [SHOP_LOGIN]")],
)
async def test_a_server_that_cannot_start_fails_the_run_without_secrets(api, scripted, monkeypatch, command, told):
    monkeypatch.setenv("SHOP_LOGIN", "very-secret")
    await add_server(api, command=command, env=["SHOP_LOGIN"])

    ended = await api.run("Go")

    assert ended["kind"] == "failed" and not scripted.requests
    assert "MCP server shop could not start" in ended["reason"] and told in ended["reason"]


async def test_a_silent_server_is_given_up_and_killed(api, scripted, monkeypatch):
    monkeypatch.setattr(connection, "START_SECONDS", 0.5)
    await add_server(api, command=["sh", "-c", "trap '' TERM; echo $$ > pids; sleep 120"])

    assert "no answer in" in (await api.run("Go"))["reason"]
    await processes_end(api)


async def test_a_missing_extra_names_its_install_command(api, scripted, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    await add_server(api, command=COMMAND)

    assert "pip install '.[mcp]'" in (await api.run("Go"))["reason"]


async def test_a_url_server_gets_the_named_variable_as_its_bearer_token(api, scripted, monkeypatch):
    with subprocess.Popen([*COMMAND, "http"], stdout=subprocess.PIPE) as server:
        try:
            await add_server(api, url=f"http://127.0.0.1:{int(server.stdout.readline())}/mcp", env=["SHOP_LOGIN"])
            assert "SHOP_LOGIN" in (await api.run("Go"))["reason"]

            monkeypatch.setenv("SHOP_LOGIN", "wrong-one")
            refused = await api.run("Go")
            assert "HTTP 401" in refused["reason"] and "wrong-one" not in json.dumps(refused)

            monkeypatch.setenv("SHOP_LOGIN", "open-sesame")
            scripted.call("stock_count", product="tea")
            assert (await api.run("Go"))["kind"] == "completed"
            assert answers(scripted) == ["7 × tea"]
        finally:
            server.kill()


async def test_an_address_is_filled_from_the_environment_and_no_error_quotes_it(api, scripted, monkeypatch):
    with subprocess.Popen([*COMMAND, "http"], stdout=subprocess.PIPE) as server:
        try:
            site = f"http://127.0.0.1:{int(server.stdout.readline())}"
            monkeypatch.setenv("SHOP_LOGIN", "open-sesame")
            await add_server(api, url="${SHOP_SITE}/mcp", env=["SHOP_LOGIN"])
            assert "no variable SHOP_SITE" in (await api.run("Go"))["reason"]

            monkeypatch.setenv("SHOP_SITE", "not-an-address")
            reason = (await api.run("Go"))["reason"]
            assert "no http://" in reason and "not-an-address" not in reason

            monkeypatch.setenv("SHOP_SITE", site)
            scripted.call("stock_count", product=site)
            assert (await api.run("Go"))["kind"] == "completed"
            assert answers(scripted) == ["7 × [SHOP_SITE]"]
        finally:
            server.kill()


async def test_a_server_is_confined_and_its_stderr_gives_no_argument_away(api, scripted):
    script = 'test -e "$0" || echo "no token; bad key ${1#*=}" >&2'
    await add_server(api, command=["sh", "-c", script, str(api.home / "owner.token"), "--key=swordfish"])

    assert (await api.run("Go"))["reason"].endswith("no token; bad key [argument 4]")


def test_names_stay_distinct_when_they_are_cut_to_a_providers_length():
    taken = set()
    for _ in range(4):
        taken.add(offering._free_name("my shop", "é" * 70, taken))
    assert len(taken) == 4 and all(len(name) <= 64 and name.isascii() for name in taken)
