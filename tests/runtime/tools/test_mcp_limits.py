"""What a server sends is bounded, and what a provider is sent is what it takes."""

import jsonschema
import pytest

from tests.runtime.tools.test_mcp import add_server, answers, offered
from tests.support import odd_mcp_server as odd
from tests.support.daemon import A, eventually
from tests.support.processes import working_in
from turnlog.runtime.tools.mcp.schemas import as_one_object
from turnlog.runtime.tools.toolbox import open_toolbox
from turnlog.services.agents import agents

FLOODS = {"line": "more than 16 MiB", "noise": "more than 20,000 lines", "notices": "more than 20,000 lines"}


@pytest.fixture(params=["command", "url"])
async def serve(request, api):
    await api.ok("PATCH", A, {"holdTools": []})  # or `look.up`, which is marked destructive, would wait for approval
    with odd.url("") as site:
        place = {"command": odd.command, "url": lambda way: site + way}[request.param]
        yield lambda way: add_server(api, **{request.param: place(way)})


@pytest.mark.parametrize(
    ("way", "told"), [("cursor", "repeats a nextCursor"), ("pages", "200 pages"), ("line", FLOODS["line"])]
)
async def test_an_endless_listing_fails_the_run(api, scripted, serve, way, told):
    await serve(way)

    ended = await api.run("Go")

    assert ended["kind"] == "failed" and told in ended["reason"]
    await eventually(lambda: not working_in(api.workspace), 10)


@pytest.mark.parametrize("flood", FLOODS)
async def test_an_endless_answer_fails_its_call_and_the_run_goes_on(api, scripted, serve, flood):
    await serve("plain")
    scripted.call(flood)
    scripted.call("look_up", id="7")

    assert (await api.run("Go"))["kind"] == "completed"

    assert [FLOODS[flood] in answer for answer in answers(scripted)] == [True, True]


async def test_endless_stderr_stops_the_server(api, scripted):
    await add_server(api, command=odd.command("stderr"))

    assert "more than 16 MiB to stderr" in (await api.run("Go"))["reason"]
    await eventually(lambda: not working_in(api.workspace), 10)


async def test_a_tool_with_a_choice_of_arguments_is_usable_and_its_structured_content_arrives(api, scripted, serve):
    await serve("plain")
    scripted.call("look_up", email="é@example.com")

    await api.run("Go")

    tool = offered(scripted.requests[0])["look_up"]
    assert "anyOf" not in tool["parameters"] and set(tool["parameters"]["properties"]) == {"id", "email"}
    assert '"required": ["email"]' in tool["description"]
    assert answers(scripted) == ['look.up ran\n{"email": "é@example.com"}']


def test_a_flattened_schema_takes_what_each_branch_takes():
    cat = {"properties": {"kind": {"const": "cat"}, "lives": {"type": "integer"}}, "required": ["kind", "lives"]}
    dog = {"properties": {"kind": {"const": "dog"}, "age": {"$ref": "#/oneOf/1/properties/legs"}}, "required": ["kind"]}
    dog["properties"]["legs"] = {"type": "integer"}
    named = {"properties": {"name": {"type": "string"}}, "required": ["name"], "allOf": [{"$ref": "#/$defs/named"}]}
    branches = {"oneOf": [{"$ref": "#/$defs/cat"}, dog], "allOf": [{"$ref": "#/$defs/named"}, True]}

    flat, _ = as_one_object({"$defs": {"cat": cat, "named": named}, **branches})

    assert set(flat) == {"$defs", "type", "properties", "required"} and flat["required"] == ["kind", "name"]
    takes = jsonschema.Draft202012Validator(flat).is_valid
    assert takes({"kind": "cat", "name": "a", "lives": 9}) and takes({"kind": "dog", "name": "b", "age": 3})
    assert not takes({"kind": "dog", "name": "b", "age": "old"}) and not takes({"kind": "eel", "name": "c"})


async def test_each_of_300_tools_is_within_reach_of_requests_that_list_128(api, scripted):
    await add_server(api, command=odd.command("many"))
    scripted.call("find_tools")
    scripted.call("find_tools", words="tool")
    scripted.call("find_tools", words="tool299")
    scripted.call("tool299", n=1)

    assert (await api.run("Go"))["kind"] == "completed"

    assert max(len(request["tools"]) for request in scripted.requests) == 128
    first, hidden = offered(scripted.requests[0]), answers(scripted)[0].split(": ")[1].split(", ")
    assert {*first, *hidden} >= {f"tool{n}" for n in range(300)}
    assert "tool299" not in first and "tool299" in offered(scripted.requests[3])
    assert answers(scripted)[-1].startswith("tool299 ran")


async def test_a_tool_keeps_its_servers_name_and_hint(api):
    await add_server(api, command=odd.command("plain"))
    store = api.service.store
    agent = agents.ready_to_run(store.db, (await api.read("/api/agents"))["agents"][0]["id"])

    async with open_toolbox([], agent, None, store.home, api.workspace) as box:
        assert (box.tools["look_up"].mcp_name, box.tools["look_up"].destructive_hint) == ("shop/look.up", True)
        assert box.tools["line"].destructive_hint is None
