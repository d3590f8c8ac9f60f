"""HEAD and OPTIONS."""

import re

from tests.api.test_schema import furnished

ADDS_AN_EVENT = ("preview", "download")


async def test_options_and_a_405_name_every_method_of_every_route(api):
    for path, operations in (await api.read("/api/openapi.json"))["paths"].items():
        methods = {*map(str.upper, operations), "OPTIONS", *(["HEAD"] if "get" in operations else [])}
        for method, status in (("OPTIONS", 204), ("TRACE", 405)):
            reply = await api.request(method, re.sub(r"{\w+}", "x", path) + "?a=b", headers={"Authorization": ""})
            assert (reply.status_code, set(reply.headers["allow"].split(", "))) == (status, methods), path


async def test_head_answers_as_get_does_on_every_route_and_records_nothing(model, api):
    ids, _ = await furnished(api, model, "usual")
    ids |= {"ids": f"run/{ids['runs']}", "users": "ada"}
    await api.ok("POST", "/api/agents/assistant/runs", {"message": "hi", "userId": "ada"})
    paths = [path for path, found in (await api.read("/api/openapi.json"))["paths"].items() if "get" in found]
    paths.remove("/api/pairings/{id}/removal")  # it needs a chat, and this home has no bot
    paths = [re.sub(r"(\w+)(/{\w+})+", lambda found: f"{found[1]}/{ids[found[1]]}", path) for path in paths]
    await api.read(f"/api/results/{ids['results']}/proof")  # the first signature makes the home's key
    paths = [path.replace("/recordings", "/recordings?key=ticket") for path in paths]
    paths = [path.replace("/erase/removal", f"/erase/removal?ids={ids['conversations']}") for path in paths]
    before = await api.events()
    heads = {path: await api.head(path) for path in [*paths, "/settings", "/static/api.js"]}
    assert await api.events() == before
    for path, head in sorted(heads.items(), key=lambda one: one[0].endswith(ADDS_AN_EVENT)):
        async with api.stream("GET", path) as got:
            assert (head.status_code, got.status_code, head.content) == (200, 200, b""), path
            for name in ("content-type", "content-length", "content-disposition"):
                assert head.headers.get(name) == got.headers.get(name), path


async def test_head_needs_the_rights_of_get_and_uses_up_no_sign_in_link(api):
    link = (await api.ok("POST", "/api/sign-in-links", {}))["url"]
    del api.headers["Authorization"]
    assert "set-cookie" not in (await api.head(link)).headers
    assert (await api.head("/api/agents")).status_code == 401
    assert (await api.get(link)).status_code == 303
    assert (await api.head("/api/agents")).status_code == 200
