"""Limited tokens, and end users' folders and erasure."""

import asyncio
import itertools
import re
from urllib.parse import quote
from uuid import uuid4

from tests.support.daemon import A, Api, in_process
from turnlog.api.server import PAGES, ROUTES, describe

ANN, BOB = "ann/o'neil+1@example.com", "bob@example.com"
OTHER = "/api/agents/xoutsider"


async def holder(api, **limits):
    return Api(api.home, api.url, (await api.ok("POST", "/api/tokens", {"label": "app", **limits}))["token"])


async def delivering(api, name, agent=A, **fields):
    """A run that delivers a file of this name, which holds its name too."""
    first = await api.run(f"hello {name}", agent, **fields)
    for folder in (*api.home.glob("teams/[a-z]*"), *api.home.glob("teams/.users/*/*")):
        (folder / name).write_text(name)
    exit = await api.run(f"/deliver {name}", agent, conversationId=first["conversationId"], requestId=name)
    for copy in api.home.glob(f"teams/**/{name}"):
        copy.unlink()
    return exit


async def furnish(api, agent, word, team):
    """The ids of one thing of every kind, by the word before it in a path."""
    exit = await delivering(api, f"{word}.txt", agent)
    await api.set_posture("user", agent.rpartition("/")[2], "approval_required", team)
    held = (await api.post(f"{agent}/runs", json={"message": f"hello {word}"})).json()
    await api.set_posture("user", agent.rpartition("/")[2], "allow", team)
    note = await api.ok("POST", f"{agent}/notes", {"text": word, "kind": "memory"})
    trigger = await api.ok("POST", f"{agent}/triggers", {"message": word, "kind": "interval", "intervalSec": 86400})
    return ids_of(exit) | {
        "agents": (await api.read(agent))["agent"]["id"],
        "approvals": held["approvalId"],
        "notes": note["note"]["id"],
        "triggers": trigger["trigger"]["id"],
    }


def ids_of(exit):
    (result_id,) = exit["resultIds"]
    runs = dict.fromkeys(("runs", "queue"), exit["runId"])
    return {"conversations": exit["conversationId"], "results": result_id, "cards": result_id, **runs}


def every_route():
    for path, operations in describe()["paths"].items():
        for method, operation in operations.items():
            if operation["x-rights"] != "public":
                yield method.upper(), path, {one["name"] for one in operation.get("parameters", ())}
    for page in (*PAGES, *(route for route in ROUTES if route.include_in_schema is False)):
        if page.opt["rights"] != "public":
            for method, path in itertools.product(page.http_methods, page.paths):
                yield method, path.replace(":str", ""), {"q"}


def filled(path, ids):
    return re.sub(r"([^/]+)/\{\w+\}", lambda found: f"{found[1]}/{ids.get(found[1], uuid4())}", path)


async def sweep(token, inside, outside, secrets):
    """Name what is outside on every route, and read all that is inside. Returns what was read."""
    read = {}
    for method, path, takes in every_route():
        for ids in (inside | outside, inside | outside | {"agents": inside["agents"]}):
            if any(f"/{one}" in filled(path, ids) for one in outside.values()):
                reply = await token.request(method, filled(path, ids), json={})
                assert reply.status_code == 404, (method, path)
                assert not [secret for secret in secrets if secret in reply.text], path
        if method == "GET" and path != "/api/events/stream":
            params = {"q": "hello"} if "q" in takes and "/api/" in path else {}
            reply = await token.get(filled(path, inside), params=params)
            assert reply.status_code < 500, path
            assert not [secret for secret in secrets if secret in reply.text], (path, reply.text)
            if reply.status_code != 404:
                read[path] = reply
            if reply.text.startswith('{"total":'):
                assert reply.json()["total"] == len(
                    next(one for one in reply.json().values() if isinstance(one, list))
                ), path
    return read


async def test_a_teams_or_an_agents_token_meets_nothing_outside_on_any_route_or_page(api):
    await api.ok("POST", "/api/teams", {"id": "xoutside"})
    await api.add_agent("xoutsider", teamId="xoutside")
    await api.add_agent("colleague")
    outside = await furnish(api, OTHER, "xoutside", "xoutside") | {"teams": "xoutside"}
    nearby = await furnish(api, "/api/agents/colleague", "xnearby", "home")
    inside = await furnish(api, A, "inside", "home") | {"teams": "home"}
    for limit, beyond, words in (({"teamId": "home"}, outside, []), ({"agentId": "assistant"}, nearby, ["xnearby"])):
        async with await holder(api, **limit) as token:
            secrets = [*outside.values(), *beyond.values(), *words]
            read = await sweep(token, inside, beyond, secrets)
            for path in ("/api/search", "/api/results", "/api/runs", "/api/triggers", "/api/events", "/approvals"):
                assert "inside" in read[path].text, path
            assert read["/agents/{agent}"].is_success and read["/api/approvals/{id}"].is_success
            assert not read.keys() & {"/api/status", "/api/quota", "/api/tokens", "/api/metrics", "/audit"}
            for name in (beyond["agents"], "nobody"):
                assert await token.refused("GET", "/api/runs", agentId=name) == (404, "not_found")
            assert await token.refused("GET", f"/api/ids/run/{beyond['runs'][:8]}") == (404, "not_found")
            async with token.stream("GET", "/api/events/stream?after=0") as stream:
                async for line in stream.aiter_lines():
                    assert not [secret for secret in secrets if secret in line]
                    if inside["triggers"] in line:
                        break


async def test_an_end_users_token_sees_their_words_and_results_and_nothing_else(api):
    owners = await furnish(api, A, "xowner", "home")
    await api.chat("hello xowner")
    selected = (await api.selection())["conversationId"]
    bobs = ids_of(await delivering(api, "xbob.txt", userId=BOB, key="cart"))
    inside = ids_of(await delivering(api, "ann.txt", userId=ANN, key="cart")) | {"agents": owners.pop("agents")}
    async with await holder(api, userId=ANN) as ann:
        for outside in (owners, bobs):
            secrets = [*outside.values(), selected, "xowner", "xbob", BOB, '"tool"', "tool_result", "toolCalls"]
            read = await sweep(ann, inside, outside, secrets)
        assert all(path.startswith(("/api/", "/v1/")) for path in read)
        assert not [path for path in read if re.search("events|approvals|notes|head|export|source|context", path)]
        assert read["/api/results/{id}/download"].text == "ann.txt"
        assert {hit["conversationId"] for hit in read["/api/search"].json()["hits"]} == {inside["conversations"]}

        for foreign in ({"conversationId": bobs["conversations"]}, {"conversationId": selected}, {"userId": BOB}):
            assert await ann.refused("POST", f"{A}/runs", {"message": "hi", **foreign}) == (404, "not_found")
        assert await ann.refused("GET", f"{A}/conversations", userId=BOB) == (404, "not_found")
        exit = await ann.run("again", key="cart", requestId="xbob.txt")  # a request id that Bob has used
        assert exit["conversationId"] == inside["conversations"]
        assert await ann.run("again", key="cart", requestId="xbob.txt") == exit

        asked = {"model": "assistant", "user": BOB, "messages": [{"role": "user", "content": "hi"}]}
        answered = await ann.post("/v1/chat/completions", json=asked, headers={"x-turnlog-conversation": "cart"})
        assert answered.headers["x-turnlog-conversation-id"] == inside["conversations"]

        path, paged, cursor = f"{A}/conversations/{exit['conversationId']}", [], {}
        while (page := await ann.read(path, limit=1, **cursor))["hasMore"]:
            paged, cursor = page["messages"] + paged, {"before": page["messages"][0]["id"]}
        assert page["messages"] + paged == await ann.messages(exit["conversationId"])

        await api.set_posture("user", "assistant", "approval_required")
        held = await ann.post(f"{A}/runs", json={"message": "wait"})
        assert held.status_code == 202 and "approval" not in held.text


async def test_nothing_that_goes_to_the_selection_can_reach_an_end_user(api):
    hers = f"{A}/conversations/{(await api.run('hello', userId=ANN))['conversationId']}"
    seen = {"expectedSelection": await api.selection()}
    assert await api.refused("POST", f"{hers}/select", seen) == (403, "forbidden")
    assert await api.refused("POST", f"{hers}/fork", await api.creation()) == (403, "forbidden")
    page = (await api.get(hers.removeprefix("/api"))).text
    assert "neil+1@example.com" in page and "/select" not in page and "/fork" not in page


async def test_a_request_id_belongs_to_its_user(api):
    whose = [{}, {"userId": ANN}, {"userId": BOB}]
    ran = [(await api.run("hi", requestId="1", **one))["runId"] for one in whose * 2]
    assert ran[:3] == ran[3:] and len(set(ran)) == 3
    async with await holder(api, userId=ANN) as ann:
        assert (await ann.run("hi", requestId="1"))["runId"] == ran[1]


async def test_a_token_ends_with_its_time_and_with_what_it_is_limited_to(api, clock):
    for wrong in ({"expiresAt": clock() // 1000}, {"teamId": ""}, {"agentId": ""}, {"userId": ""}):
        assert (await api.refused("POST", "/api/tokens", {"label": "app", **wrong}))[0] in (400, 404)
    await api.ok("POST", "/api/teams", {"id": "passing"})
    async with await holder(api, teamId="passing") as token:
        await api.ok("DELETE", "/api/teams/passing")
        await api.ok("POST", "/api/teams", {"id": "passing"})
        assert await token.refused("GET", "/api/teams/passing") == (401, "unauthorized")

    clock.advance(0)
    async with await holder(api, expiresAt=clock() + 50) as token:
        signed_in = await token.post("/api/login", json={"token": token.headers["authorization"].split()[1]})
        assert signed_in.is_success
        async with token.stream("GET", "/api/events/stream") as stream, asyncio.timeout(30):
            clock.advance(1)
            await stream.aread()
        assert await token.refused("GET", "/api/session") == (401, "unauthorized")
        del token.headers["authorization"]
        assert await token.refused("GET", "/api/session") == (401, "unauthorized")


async def test_a_users_files_and_words_reach_no_other_run(api, scripted):
    await api.add_agent("colleague")
    await api.set_posture("assistant", "colleague", "allow")
    (api.workspace / "team.txt").write_text("team")
    scripted.call("write_file", path="ann.txt", content="xann")
    scripted.say("Done.")
    await api.run("xann", userId=ANN)
    assert "send_message" not in str(scripted.requests)
    (file,) = api.home.glob("teams/**/ann.txt")
    assert not file.is_relative_to(api.workspace) and "example" not in str(file.relative_to(api.home))
    assert (await api.ok("POST", f"{A}/review"))["reviewedRuns"] == 0

    lister = await api.add_agent("lister", command=["find", str(api.home / "teams"), "-type", "f", "-printf", "%f"])
    for user, seen in (({"userId": ANN}, "ann.txt"), ({"userId": BOB}, ""), ({}, "team.txt")):
        assert (await api.run("list", lister, **user))["finalText"] == seen
    await api.ok("PATCH", lister, {"confined": False})
    assert "unconfined" in (await api.run("list", lister, userId=BOB))["reason"]


async def test_erasing_a_user_leaves_no_byte_of_them_and_all_of_the_others(home, cli):
    async with in_process(home) as api:
        bobs = await delivering(api, "bob.txt", userId=BOB)
        purged = await delivering(api, "old.txt", userId=ANN)
        await api.ok("DELETE", f"{A}/conversations/{purged['conversationId']}")
        first = await api.run(f"I am {ANN}", userId=ANN, key=ANN, requestId="tel:555-0100:1")
        await api.run(f"/write me.txt {ANN}", userId=ANN, key=ANN)
        await api.set_posture("assistant", "user", "approval_required")
        await api.run("/deliver me.txt", conversationId=first["conversationId"], requestId="tel:555-0100:2")
        await api.set_posture("user", "assistant", "approval_required")
        async with await holder(api, userId=ANN, label=ANN) as ann:
            assert (await ann.post(f"{A}/runs", json={"message": ANN})).status_code == 202
            assert len(await api.pending()) == 2 and (await api.read("/api/search", q="example"))["total"]
            path = f"/api/users/{quote(ANN, safe='')}"
            goes = " ".join((await api.read(f"{path}/removal"))["goes"])
            assert all(words in goes for words in ("2 conversations", "1 file", "1 result", "1 token"))
            await api.ok("DELETE", path)
            assert await ann.refused("GET", "/api/session") == (401, "unauthorized")
        assert not [file for file in home.rglob("*") if file.is_file() and b"neil+1@example" in file.read_bytes()]
        assert "tel:555" not in str(await api.events())
        assert await api.refused("DELETE", path) == (404, "not_found")
        assert await api.pending() == []
        assert [one["id"] for one in (await api.read("/api/results"))["results"]] == bobs["resultIds"]
        assert (await api.read(f"{A}/conversations"))["total"] == 1
