"""A mistyped filter is an error, never a wrong answer."""

import json
import re
from uuid import uuid4

from tests.support.daemon import refusal

IDS = ("agentId", "teamId", "resultId", "stream")


async def operations(api):
    """Each operation's method, an address of it, and its query parameters."""
    return [
        (
            method,
            re.sub(r"{\w+}", "x", path),
            [one["name"] for one in found.get("parameters", ()) if one["in"] == "query"],
        )
        for path, methods in (await api.read("/api/openapi.json"))["paths"].items()
        for method, found in methods.items()
    ]


async def test_every_route_refuses_an_unknown_or_repeated_parameter_and_names_its_own(api):
    for method, path, names in await operations(api):
        for query in ("agent=assistant", "stray", *(f"{name}=1&{name}=1" for name in names)):
            reply = await api.request(method, f"{path}?{query}")
            assert refusal(reply) == (400, "invalid_request"), (method, path, query)
            assert reply.json()["error"].endswith(f" {', '.join(sorted(names)) or 'none'}.")


async def test_every_filter_refuses_a_value_that_names_nothing(api):
    tried = set()
    for method, path, names in await operations(api):
        for name in set(names) & {*IDS, "type", "status"}:
            for value in ("nobody", str(uuid4()), f"run:{uuid4()}", "\0é"):
                status, _ = await api.refused(method, path, **{name: value})
                assert status == (404 if name in IDS else 400), (path, name, value)
            tried.add(name)
    assert tried == {*IDS, "type", "status"}


async def test_a_stranger_cannot_tell_which_ids_exist(api):
    for team in ("home", "nobody"):
        assert (await api.get(f"/api/agents?teamId={team}", headers={"Authorization": ""})).status_code == 401


async def test_a_deleted_agent_is_still_a_filter_by_id_and_by_name(api):
    agent = await api.add_agent("first")
    await api.ok("PATCH", agent, {"name": "Zoë"})
    result_id = await api.deliver("a.txt", b"words", agent)
    await api.deliver("b.txt", b"more")
    await api.ok("DELETE", agent)
    for given in (agent[-36:], agent[-36:].upper(), "ZOË"):
        listed = await api.read("/api/results", agentId=given, teamId="HOME")
        assert [result["id"] for result in listed["results"]] == [result_id]
        assert (await api.read("/api/search", q="words", agentId=given))["total"] == 0
        assert len(await api.events(stream=f"agent:{given}", type="agent.deleted")) == 1
    namesake = await api.add_agent("zoë")
    assert (await api.read("/api/results", agentId="Zoë"))["total"] == 0
    await api.ok("DELETE", namesake)
    assert agent[-36:] in (await api.get("/api/results?agentId=Zoë")).json()["error"]


async def test_a_held_result_finds_its_approval_and_a_family_finds_its_types(api):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "a.txt").write_text("words")
    await api.run("/deliver a.txt")
    (held,) = await api.pending()
    assert (await api.read("/api/approvals", resultId=held["resultId"].upper()))["approvals"] == [held]
    await api.ok("POST", f"/api/approvals/{held['id']}/deny")
    for family in ("approval", "Approval.*"):
        assert [event["type"] for event in await api.events(type=family)] == ["approval.requested", "approval.denied"]
    assert "approval.denied" in (await api.get("/api/events?type=approval.deny")).json()["error"]
    async with api.stream("GET", "/api/events/stream?after=0&type=approval") as live:
        first = await anext(line async for line in live.aiter_lines() if line.startswith("data: "))
    assert json.loads(first.removeprefix("data: "))["type"] == "approval.requested"


async def test_a_page_ignores_stray_parameters_and_refuses_a_wrong_filter(api):
    await api.deliver("mine.txt", b"words")
    await api.add_agent("other")
    page = "/teams/home/results?utm_source=a&utm_source=b&teamId=stray&agentId="
    assert "mine.txt" in (await api.get(page)).text and "mine.txt" in (await api.get(f"{page}assistant")).text
    assert "mine.txt" not in (await api.get(f"{page}other")).text
    assert (await api.get(f"{page}nobody")).status_code == 404
    assert (await api.get(f"{page}other&agentId=assistant")).status_code == 400
