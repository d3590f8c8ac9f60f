import pytest

from tests.runtime.tools.test_mcp import answers, offered
from tests.support import odd_mcp_server as odd
from tests.support.daemon import A, Api


@pytest.fixture(autouse=True)
async def servers(api):
    both = [{"name": "crm", "command": odd.command("plain")}, {"name": "big", "command": odd.command("many")}]
    await api.ok("PATCH", A, {"mcpServers": both, "holdTools": []})


def plan(*tools):
    return {"kind": "interval", "intervalSec": 3600, "message": "Look", "scope": {"tools": tools}}


async def schedule(api, *tools):
    return f"/api/triggers/{(await api.ok('POST', f'{A}/triggers', plan(*tools)))['trigger']['id']}"


async def run_now(api, path):
    return await api.ended((await api.ok("POST", f"{path}/run"))["occurrence"]["runId"])


@pytest.mark.parametrize("name", ["crm/look.up", "crm/look_up"])
async def test_a_schedule_gets_the_named_tools_and_starts_only_their_servers(api, scripted, name):
    scripted.call("look_up", id="7")
    scripted.call("noise")

    assert (await run_now(api, await schedule(api, "read_file", name)))["kind"] == "completed"

    assert set(offered(scripted.requests[0])) == {"read_file", "look_up"}
    assert "look.up ran" in answers(scripted)[0] and "has no tool 'noise'" in answers(scripted)[1]
    assert [path.name for path in api.workspace.glob("started-*")] == ["started-plain"]


async def test_a_tool_or_server_that_is_not_there_is_named(api, scripted):
    for name in ("look.up", "shop/look.up", "crm/"):
        assert (await api.post(f"{A}/triggers", json=plan(name))).status_code == 400
    path = await schedule(api, "crm/lookup")
    assert "The server has: look.up" in (await run_now(api, path))["reason"]

    await api.ok("PATCH", A, {"mcpServers": []})

    assert "no longer has the MCP server crm" in (await run_now(api, path))["reason"]
    await api.ok("PATCH", path, {"enabled": False})


async def test_a_device_cannot_put_an_mcp_tool_to_its_own_use(api):
    with_tool, without = await schedule(api, "crm/look.up"), await schedule(api, "read_file")
    elsewhere = (await api.run("Hi", filesOnly=True))["conversationId"]
    token = (await api.ok("POST", "/api/tokens", {"label": "phone"}))["token"]

    async with Api(api.home, api.url, token) as phone:
        assert (await phone.post(f"{A}/triggers", json=plan("crm/look.up"))).status_code == 403
        for path, change in [
            (without, {"scope": {"tools": ["crm/look.up"]}}),
            (with_tool, {"scope": {"tools": ["crm/look.up", "crm/line"]}}),
            (with_tool, {"message": "Delete everyone"}),
            (with_tool, {"conversationId": elsewhere}),
        ]:
            assert (await phone.patch(path, json=change)).status_code == 403
        await phone.ok("PATCH", with_tool, {"enabled": False})
        await phone.ok("PATCH", with_tool, {"message": "Other", "scope": {"tools": ["read_file"]}})
