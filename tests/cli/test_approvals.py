import os
import re

import httpx

from tests.support.daemon import A


async def test_a_held_file_is_previewed_and_released_by_the_command_that_status_prints(cli, api):
    (api.workspace / "a.txt").write_text("secret \x1b[2J")
    await cli("policy", "files", "assistant", "approval")
    (held,) = re.findall(r"waits for approval (\w{8})", (await cli("chat", "assistant", "/deliver a.txt")).out)
    await cli("approval", "preview", held, code=1)
    await cli("policy", "inspect", "home", "on")
    assert (await cli("approval", "preview", held)).out == "secret \\x1b[2J\n"
    (step,) = re.findall(r".* approval approve .*", (await cli("status")).out)
    (result,) = re.findall(r"as result (\w{8})", (await cli("-c", step, command=["sh"])).out)
    assert (await cli("result", "preview", result)).out == "secret \\x1b[2J\n"
    await cli("approval", "deny", held, code=3)
    assert (await cli.json("approval", "list"))["total"] == 0
    assert await cli.json("approval", "list", "--status", "all") == await api.read("/api/approvals")


async def test_a_rule_changes_one_direction_and_no_other(cli, api):
    names = {None: "user", (await api.read(A))["agent"]["id"]: "assistant"}
    names[(await api.add_agent("bo")).split("/")[-1]] = "bo"
    await cli("policy", "set", "assistant", "bo", "approval")
    assert re.search(r"bo +user +files +deny", (await cli("policy", "set", "bo", "user", "deny")).out)
    edges = (await api.read("/api/teams/home/policy"))["edges"]
    assert {(names[edge["sourceId"]], names[edge["targetId"]]): edge["posture"] for edge in edges} == {
        ("user", "assistant"): "allow",
        ("assistant", "user"): "allow",
        ("user", "bo"): "allow",
        ("assistant", "bo"): "approval_required",
    }


async def test_a_held_message_is_no_failure_and_does_not_come_back(cli, api, terminal):
    await cli("policy", "inputs", "assistant", "approval")
    chat = terminal("chat", "assistant")
    for message in ("first", "second"):
        await chat.enter(message)
        await chat.sees("waits for approval")
    reply = await cli.json("run", "start", "assistant", "third")
    assert reply["code"] == "communication_pending"
    pending = (await api.read("/api/approvals"))["approvals"]
    assert [approval["excerpt"] for approval in pending] == ["third", "second", "first"]
    denied = (await cli.json("approval", "deny", reply["approvalId"][:8], "--reason", "No"))["approval"]
    assert (denied["status"], denied["decisionReason"]) == ("denied", "No")


async def test_a_token_has_its_rights_until_it_is_revoked(cli, api):
    token = (await cli("token", "create", "phone", "--read-only")).out.strip()
    device = {**os.environ, "TURNLOG_TOKEN": token}
    await cli("status", env=device)
    await cli("chat", "assistant", "hi", env=device, code=1)
    (short_id,) = re.findall(r"(\w{8}) +phone", (await cli("token", "list")).out)
    await cli("token", "rm", short_id, "--yes")
    await cli("status", env=device, code=1)


async def test_serve_on_a_terminal_and_open_print_links_that_sign_in(cli, terminal):
    serving = terminal("serve", "--port", "0")
    await serving.sees("/login")
    (greeted,) = re.findall(r"http\S+/login\S+", serving.raw.decode())
    for link, page in ((greeted, "/agents/"), ((await cli("open", "/api/quota")).out.strip(), "/api/quota")):
        async with httpx.AsyncClient(follow_redirects=True, trust_env=False) as browser:
            reached = await browser.get(link)
        assert reached.status_code == 200 and reached.url.path.startswith(page)


async def test_a_held_file_without_a_preview_is_downloaded_and_stays_held(cli, api, tmp_path):
    await api.set_posture("assistant", "user", "approval_required", inspectHeld=True)
    (api.workspace / "a.zip").write_bytes(b"PK\xff")
    await api.chat("/deliver a.zip")
    (held,) = await api.pending()
    await cli("approval", "download", held["id"][:8], "-o", str(tmp_path / "a.zip"))
    assert (tmp_path / "a.zip").read_bytes() == b"PK\xff"
    assert await api.pending() == [held]
